"""Fills the search index from the record, behind the agent's back. The database itself drops deleted entries."""

from uuid import UUID

from django.db.models import F, QuerySet

from sessions_app.history.dialects import dialect
from sessions_app.history.words import tokens_of
from sessions_app.models import Entry, Session

# Each batch holds SQLite's one write lock, which running turns need too.
BATCH_ENTRIES = 200
BATCH_CHARACTERS = 250_000


def owner_scope(owner_id: int) -> str:
    """Scopes are indexed beside an entry's words, so that a search skips the rest unread. They grant nothing."""
    return f"owner{owner_id}"


def chat_scope(chat_id: UUID) -> str:
    return f"chat{chat_id.hex}"


def catch_up(chats: QuerySet[Session]) -> None:
    """Safe beside itself in any process: writing a row twice is harmless, and the mark moves only after the rows."""
    behind = chats.filter(indexed_seq__lt=F("last_seq")).values_list("pk", "owner_id", "indexed_seq", "last_seq")
    for chat_id, owner_id, indexed_seq, last_seq in list(behind):
        while indexed_seq < last_seq:
            batch, reached = _next_batch(chat_id, indexed_seq, last_seq)
            if dialect().store(batch, [owner_scope(owner_id), chat_scope(chat_id)]) < len(batch):
                break  # Entries are being deleted; the next call takes whatever is left.
            Session.objects.filter(pk=chat_id, indexed_seq__range=(indexed_seq, reached)).update(indexed_seq=reached)
            indexed_seq = reached


def rebuild() -> None:
    """Indexes every entry again, as is needed after `loaddata`. Searches stay whole meanwhile."""
    Session.objects.update(indexed_seq=0)
    catch_up(Session.objects.all())


def _next_batch(chat_id: UUID, indexed_seq: int, last_seq: int) -> tuple[dict[int, list[str]], int]:
    """The tokens of the next entries by their ids, and the number that they reach."""
    reached = min(indexed_seq + BATCH_ENTRIES, last_seq)
    entries = Entry.objects.filter(session_id=chat_id, seq__gt=indexed_seq, seq__lte=reached).order_by("seq")
    batch, characters = {}, 0
    for pk, seq, text in entries.values_list("pk", "seq", "text"):
        batch[pk] = tokens_of(text)
        characters += len(text)
        if characters >= BATCH_CHARACTERS:
            return batch, seq
    return batch, reached
