"""The address that monitors ask. Only the database decides its status: pages work without Redis and workers."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.models import User
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe


@require_safe
@login_not_required
def health(request: HttpRequest) -> JsonResponse:
    try:
        User.objects.exists()
        found: dict[str, bool | int] = {"database": True}
        if settings.ODA_USE_WORKERS:
            from sessions_app.actions import turn_queue

            found["workers"] = turn_queue.live_workers()
    except DatabaseError:
        found = {"database": False}
    if settings.ODA_REDIS_URL:
        found["redis"] = _redis_answers()
    return JsonResponse(found, status=200 if found["database"] else 503)


def _redis_answers() -> bool:
    import redis

    try:
        with redis.Redis.from_url(settings.ODA_REDIS_URL, socket_timeout=2, socket_connect_timeout=2) as server:
            return bool(server.ping())
    except redis.RedisError:
        return False
