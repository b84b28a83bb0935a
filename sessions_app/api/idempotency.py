"""Carries out a request once, however often it comes with the same Idempotency-Key."""

import hashlib
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.http import Http404, HttpRequest
from django.utils import timezone

from review_app.errors import Conflict, Refusal
from review_app.storage.locks import request_lock
from sessions_app.models.api_token import digest_of
from sessions_app.views.access import user_of

KEPT_FOR = timedelta(days=7)


def idempotent(route: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(route)
    def answer(request: HttpRequest, **arguments: Any) -> Any:
        if not (key := request.headers.get("Idempotency-Key")):
            return route(request, **arguments)
        digest = digest_of(f"{user_of(request).pk} {key}")
        with request_lock(digest):
            return _once(request, digest, lambda: route(request, **arguments))

    return answer


def _once(request: HttpRequest, key: str, carry_out: Callable[[], Any]) -> Any:
    requests = user_of(request).api_requests
    requests.filter(created__lt=timezone.now() - KEPT_FOR).delete()
    fingerprint = hashlib.sha256(request.path_info.encode() + b"\n" + request.body).hexdigest()
    # The row comes first, so that not even a crash lets the request run twice.
    row, is_new = requests.get_or_create(key=key, defaults={"fingerprint": fingerprint})
    if row.fingerprint != fingerprint:
        raise Conflict("This Idempotency-Key came with another request before. Give each request a key of its own.")
    if is_new:
        try:
            row.answer = carry_out()
        except (Refusal, Http404):
            row.delete()
            raise
        row.save(update_fields=["answer"])
    if row.answer is None:
        raise Conflict("Oda was interrupted during the request with this key. See what it did, then use a new key.")
    return row.answer
