"""Writing to a chat's record."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from uuid import UUID

from django.db import transaction

from review_app.errors import Refusal
from sessions_app.models import Entry, Session, Turn, compiled
from sessions_app.models.compiled import CompiledQuery

CHANGING = (
    "last_seq",
    "mode",
    "mode_after_plan",
    "current_number",
    "version_count",
    "queue_paused",
    "title",
    "model_key",
    "revision",
    "title_is_provisional",
    "effort",
    "usage_between_turns",
)


@contextmanager
def locked(chat: Session) -> Iterator[None]:
    """A transaction in which nobody else changes this chat. Always take it before touching one of its turns."""
    with transaction.atomic():
        rows = _locking_query(chat.pk).rows()
        if not rows:
            raise Refusal("This chat has been deleted. Start a new one.")
        vars(chat).update(zip(CHANGING, rows[0], strict=True))
        yield


@lru_cache(maxsize=256)
def _locking_query(chat_id: UUID) -> CompiledQuery:
    return CompiledQuery(Session.objects.select_for_update(no_key=True).filter(pk=chat_id).values_list(*CHANGING))


def append(chat: Session, version_id: int, entries: Sequence[Entry], turn: Turn | None = None) -> None:
    """The chat must be locked."""
    if not entries:
        return
    for entry in entries:
        chat.last_seq += 1
        entry.session_id = chat.pk
        entry.version_id = version_id
        entry.turn = turn
        entry.seq = chat.last_seq
    Entry.objects.bulk_create(entries)
    compiled.update(Session, {"id": chat.pk}, {"last_seq": chat.last_seq})
