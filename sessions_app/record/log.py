"""Writing to a chat's record."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.db.models import QuerySet

from review_app.errors import Refusal
from sessions_app.models import Entry, Session, Turn, Version
from sessions_app.record import announce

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
    "console_agent",
    "console_until",
)


@contextmanager
def locked(chat: Session) -> Iterator[None]:
    """Opens a transaction in which nobody else changes this chat. Take it before touching one of its turns."""
    with transaction.atomic():
        row = _row_to_lock(chat.pk).all()
        if not row:
            raise Refusal("This chat has been deleted. Start a new one.")
        vars(chat).update(row[0])
        yield


@lru_cache
def _row_to_lock(chat_id: UUID) -> Any:
    """Cached, since every step locks its chat twice."""
    return Session.objects.select_for_update(no_key=True).filter(pk=chat_id).values(*CHANGING)


def append(chat: Session, version_id: int, entries: Sequence[Entry], turn: Turn | None = None) -> None:
    """Numbers the entries and saves them. The chat must be locked."""
    if not entries:
        return
    for entry in entries:
        chat.last_seq += 1
        entry.session_id = chat.pk
        entry.version_id = version_id
        entry.turn = turn
        entry.seq = chat.last_seq
    Entry.objects.bulk_create(entries)
    # Plain SQL, since every step runs it twice, and Django takes longer to build it than the database to run it.
    with connection.cursor() as cursor:
        cursor.execute("UPDATE sessions_app_session SET last_seq = %s WHERE id = %s", [chat.last_seq, chat.pk.hex])


def append_aside(chat: Session, notes: Sequence[Entry]) -> None:
    """Adds notes that belong to no turn, in the version that is being worked in, and shows them."""
    with locked(chat):
        running = chat.running_turn()
        append(chat, running.version_id if running else chat.current_version().pk, notes)
        announce.changed(chat)


def messages_for_models(version: Version) -> QuerySet[Entry]:
    """Returns the messages on a version's path, less those that a hook has blocked."""
    messages = version.path_entries().filter(shown=True, type=Entry.Type.MESSAGE)
    return messages.exclude(seq__in=blocked_messages(version))


def blocked_messages(version: Version) -> list[int]:
    """Returns the numbers of the messages that a hook has blocked."""
    stand_ins = version.path_entries().filter(type=Entry.Type.NOTE).exclude(replaces=[])
    return [seq for replaced in stand_ins.values_list("replaces", flat=True) for seq in replaced]
