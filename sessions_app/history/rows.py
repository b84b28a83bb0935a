"""What the index holds for an entry, and for the files that a turn changed."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from uuid import UUID

from django.db import connection

from sessions_app.history import shown, variants
from sessions_app.history.dialects import ENTRIES, FILES, Row, Table
from sessions_app.history.words import GAP, readable, spaced, tokens_of
from sessions_app.models import Entry

# Readable text has no control characters.
_PASSAGE_SEPARATOR = "\x1e"


def owner_scope(owner_id: int) -> str:
    """Scopes are indexed beside an entry's words, so that a search skips the rest unread. They grant nothing."""
    return f"owner{owner_id}"


def conversation_scope(owner_id: int) -> str:
    return f"said:{owner_id}"


def chat_scope(chat_id: UUID) -> str:
    return f"chat{chat_id.hex}"


def for_entry(entry: Entry, owner_id: int) -> Row:
    scopes = [owner_scope(owner_id), chat_scope(entry.session_id)]
    if shown.is_conversation(entry):
        scopes.append(conversation_scope(owner_id))
    passages = shown.passages_of(entry)
    tokens = _tokens(passages)
    if passages == [entry.full_text]:
        return Row(tokens, scopes)
    return Row(tokens, scopes, _joined(passages))


def for_files(names: Sequence[str], chat_id: UUID, owner_id: int) -> Row:
    return Row(_tokens(names), [owner_scope(owner_id), chat_scope(chat_id)], _joined(names))


@lru_cache(maxsize=20_000)
def for_title(title: str) -> str:
    """Returns a title's tokens as a row would hold them. Titles are not indexed, and each keystroke tries them all."""
    return spaced(_tokens([title]))


def passages_of(entries: Collection[Entry]) -> dict[int, list[str]]:
    """By the entries' ids. They are stored, since parsing a list of answers would take longer than finding them."""
    stored = _stored_passages(ENTRIES, [entry.pk for entry in entries])
    return {entry.pk: stored.get(entry.pk) or shown.passages_of(entry) for entry in entries}


def file_names(entry_ids: Collection[int]) -> dict[int, list[str]]:
    """Of the turns that these entries opened."""
    return _stored_passages(FILES, entry_ids)


def _tokens(passages: Sequence[str]) -> list[str]:
    tokens = []
    for passage in passages:
        tokens += [*tokens_of(passage), GAP]
    return tokens[:-1] + variants.tokens_to_add(passages, tokens)


def _joined(passages: Sequence[str]) -> str:
    return _PASSAGE_SEPARATOR.join(map(readable, passages))


def _stored_passages(table: Table, ids: Collection[int]) -> dict[int, list[str]]:
    if not ids:
        return {}
    placeholders = ", ".join("%s" for _ in ids)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT id, shown FROM {table.name} WHERE id IN ({placeholders})", list(ids))
        return {pk: joined.split(_PASSAGE_SEPARATOR) for pk, joined in cursor.fetchall() if joined is not None}
