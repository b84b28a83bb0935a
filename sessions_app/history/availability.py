"""Whether a chat is in use now, was kept from an earlier run of Oda, or both."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from sessions_app.models import Job, Session, Turn

_server_start = timezone.now()


def mark_server_start() -> None:
    global _server_start
    _server_start = timezone.now()


def availability_of(chat_ids: Collection[UUID]) -> dict[UUID, str]:
    now = timezone.now()
    still_running = Q(session=OuterRef("pk"), state="running", lease_until__gt=now)
    has_turn = Exists(Turn.objects.filter(still_running))
    has_job = Exists(Job.objects.filter(still_running))
    chats = Session.objects.filter(pk__in=chat_ids).annotate(
        live=has_turn | has_job | Q(open_until__gt=now), persisted=Q(created__lt=_server_start)
    )
    return {pk: _in_words(live, persisted) for pk, live, persisted in chats.values_list("pk", "live", "persisted")}


def _in_words(live: bool, persisted: bool) -> str:
    if live and persisted:
        return "live, persisted"
    if persisted:
        return "persisted"
    return "live"
