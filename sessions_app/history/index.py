"""Fills the search index from the record, after a turn and before a search. The database drops deleted entries."""

from uuid import UUID

from django.db import connection
from django.db.models import F, OuterRef, Q, QuerySet, Subquery

from review_app.models import ChangeSet, FileWrite
from sessions_app.history import changed_files, rows
from sessions_app.history.dialects import ENTRIES, FILES, Row, dialect
from sessions_app.models import Entry, Session, Turn

# Each batch holds SQLite's one write lock, which running turns need too.
BATCH_ENTRIES = 200
BATCH_CHARACTERS = 250_000


def catch_up(chats: QuerySet[Session]) -> None:
    """Safe beside itself in any process: writing a row twice is harmless, and `indexed_seq` moves only afterwards."""
    behind = chats.filter(indexed_seq__lt=F("last_seq")).values_list("pk", "owner_id", "indexed_seq", "last_seq")
    for chat_id, owner_id, indexed_seq, last_seq in list(behind):
        while indexed_seq < last_seq:
            reached = store_batch(chat_id, owner_id, indexed_seq, last_seq)
            if reached is None:
                break
            Session.objects.filter(pk=chat_id, indexed_seq__range=(indexed_seq, reached)).update(indexed_seq=reached)
            indexed_seq = reached


def after_turn(turn: Turn) -> None:
    """A turn's files may become known after its entries were indexed, and it may have added to an earlier turn's."""
    catch_up(Session.objects.filter(pk=turn.session_id))
    # A helper's changes belong to the chat that it works for, which may have been deleted by now.
    chat = turn.session
    while chat.parent_id and (parent := Session.objects.filter(pk=chat.parent_id).first()):
        chat = parent
    written = FileWrite.objects.filter(landed__gte=turn.started).values("change_set")
    touched = Q(scanned__gte=turn.started) | Q(finished__gte=turn.started) | Q(pk__in=written)
    change_sets = ChangeSet.objects.filter(touched, chat_key=chat.pk)
    _store_files(Turn.objects.filter(change_set__in=change_sets), chat.owner_id)


def rebuild() -> None:
    """Indexes every entry again, as is needed after `loaddata`. Searches stay whole meanwhile."""
    Session.objects.update(indexed_seq=0)
    catch_up(Session.objects.all())
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM history_stale")


def store_batch(chat_id: UUID, owner_id: int, after: int, last_seq: int) -> int | None:
    """Indexes a chat's next entries and the files of their turns.

    Returns the number reached, or None while entries are being deleted. The next call takes whatever is left.
    """
    reached = min(after + BATCH_ENTRIES, last_seq)
    entries = Entry.objects.filter(session_id=chat_id, seq__gt=after, seq__lte=reached)
    batch: dict[int, Row] = {}
    characters = 0
    for entry in entries.order_by("seq").only("session", "seq", "type", "text", "data"):
        batch[entry.pk] = rows.for_entry(entry, owner_id)
        characters += len(entry.full_text)
        if characters >= BATCH_CHARACTERS:
            reached = entry.seq
            break
    if dialect().store(ENTRIES, batch) < len(batch):
        return None
    _store_files(Turn.objects.filter(pk__in=entries.filter(seq__lte=reached).values("turn")), owner_id)
    return reached


def _store_files(turns: QuerySet[Turn], owner_id: int) -> None:
    opening = Entry.objects.filter(session=OuterRef("session"), seq=OuterRef("seq")).values("pk")
    recorded = list(turns.exclude(change_set=None).values_list(Subquery(opening), "session", "change_set"))
    if not recorded:
        return
    names = changed_files.names_by_change_set([change_set_id for _, _, change_set_id in recorded])
    batch = {
        entry_id: rows.for_files(names[change_set_id], chat_id, owner_id)
        for entry_id, chat_id, change_set_id in recorded
        if entry_id and change_set_id in names
    }
    if batch:
        dialect().store(FILES, batch)
