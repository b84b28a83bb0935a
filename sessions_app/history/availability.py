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
    held = Q(session=OuterRef("pk"), state="running", lease_until__gt=now)
    live = Exists(Turn.objects.filter(held)) | Exists(Job.objects.filter(held)) | Q(open_until__gt=now)
    chats = Session.objects.filter(pk__in=chat_ids).annotate(live=live, kept=Q(created__lt=_server_start))
    return {pk: _in_words(live, kept) for pk, live, kept in chats.values_list("pk", "live", "kept")}


def _in_words(live: bool, kept: bool) -> str:
    if not kept:
        return "live"
    return "live, persisted" if live else "persisted"
