"""Finds the most recently used chats in which one row of the index holds all of some terms."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import connection

from sessions_app.history.dialects import Table, dialect
from sessions_app.history.rows import chat_scope
from sessions_app.history.words import Term
from sessions_app.models import Entry

FEW_ROWS = 200
CHATS_AT_A_TIME = 24
# When fewer of a batch's chats match, reading all the matches is quicker than going on by batches.
WORTHWHILE_SHARE = 1 / 8

ChatKey = str
"""A chat's id as the database writes it. Making thousands of UUIDs would take longer than the search."""
Newest = dict[ChatKey, int]
"""For each chat, the id of the newest entry that matches."""


class Finder:
    def __init__(self) -> None:
        self._sql = dialect()

    def newest(self, table: Table, scope: str, terms: Sequence[Term], chats: Sequence[ChatKey], limit: int) -> Newest:
        """The first `limit` of `chats` that match, in their order. Common words cost little more than rare ones."""
        found = self.if_rare(table, scope, terms)
        if found is None:
            found = self._by_batches(table, scope, terms, chats, limit)
        matching = [key for key in chats if key in found]
        return {key: found[key] for key in matching[:limit]}

    def if_rare(self, table: Table, scope: str, terms: Sequence[Term]) -> Newest | None:
        """All the matches, if they are few."""
        source, params = self._matches(table, scope, terms)
        rows = _fetch(self._sql.first_rows.format(f"SELECT w.id, w.chat FROM {source}"), [*params, FEW_ROWS])
        if len(rows) == FEW_ROWS:
            return None
        return {str(chat): entry_id for entry_id, chat in sorted(rows)}

    def in_chats(self, table: Table, scope: str, terms: Sequence[Term], chats: Sequence[ChatKey]) -> Newest:
        """For a few chats."""
        if not chats:
            return {}
        return self._all(table, scope, terms, chats)

    def _by_batches(
        self, table: Table, scope: str, terms: Sequence[Term], chats: Sequence[ChatKey], limit: int
    ) -> Newest:
        found: Newest = {}
        for start in range(0, len(chats), CHATS_AT_A_TIME):
            if len(found) >= limit:
                break
            if len(found) < start * WORTHWHILE_SHARE:
                return self._all(table, scope, terms)
            found |= self.in_chats(table, scope, terms, chats[start : start + CHATS_AT_A_TIME])
        return found

    def _all(self, table: Table, scope: str, terms: Sequence[Term], only_in: Sequence[ChatKey] = ()) -> Newest:
        source, params = self._matches(table, scope, terms, only_in)
        rows = _fetch(f"SELECT w.chat, MAX(w.id) FROM {source} GROUP BY 1", params)
        return {str(chat): entry_id for chat, entry_id in rows}

    def _matches(
        self, table: Table, scope: str, terms: Sequence[Term], only_in: Sequence[ChatKey] = ()
    ) -> tuple[str, list[Any]]:
        candidates = self._sql.candidates(table, terms, scope, [chat_scope(UUID(key)) for key in only_in])
        # A hit opens the original of a shortened result.
        conditions = [candidates.source, "w.type <> %s"]
        params = [*candidates.params, Entry.Type.SHORTENED.value]
        for term in candidates.unconfirmed:
            any_phrase = " OR ".join(self._sql.contains for _ in term.phrases)
            conditions.append(f"({any_phrase})")
            params += [phrase.needle for phrase in term.phrases]
        return " AND ".join(conditions), params


def _fetch(statement: str, params: list[Any]) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return list(cursor.fetchall())
