"""Finds the strongest matches of a phrase: those that hold it most often, and among equals the newest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db import connection
from django.db.models import QuerySet

from sessions_app.history.dialects import ENTRIES, dialect
from sessions_app.history.index import catch_up
from sessions_app.history.words import Phrase, Term
from sessions_app.models import Entry, Session

# Counting no further lets a search for a common word end early: nothing older can beat a full-strength match.
FULL_STRENGTH = 5
FIRST_WINDOW = 8192
# A shortened result is newer than its original, so it would outrank it. It is found only when it is asked for.
ORIGINAL_TYPES = [kind for kind in Entry.Type.values if kind != Entry.Type.SHORTENED]
# A rank packs strength above id, so that one MAX picks a chat's best entry in either database.
_ID_LIMIT = 2**56


@dataclass(frozen=True)
class Search:
    phrase: Phrase
    chats: QuerySet[Session]
    scope: str
    """An index scope that covers all of `chats`."""
    one_a_chat: bool = False
    types: Sequence[str] = ()
    seq_range: tuple[int, int] | None = None

    def strongest(self, limit: int) -> list[int]:
        """The ids of the matching entries, best first."""
        catch_up(self.chats)
        best_by_group: dict[object, int] = {}
        oldest, up_to = _indexed_ids()
        window = FIRST_WINDOW
        unbeatable = 0
        while up_to >= oldest and unbeatable < limit:
            for group, rank in self._ranks(up_to - window, up_to, limit):
                best_by_group[group] = max(rank, best_by_group.get(group, 0))
            unbeatable = sum(rank >= FULL_STRENGTH * _ID_LIMIT for rank in best_by_group.values())
            up_to -= window
            # A rare phrase is cheap to look for, and a common one will soon have filled the list.
            window *= 2 if unbeatable else 16
        best_ranks = sorted(best_by_group.values(), reverse=True)[:limit]
        return [rank % _ID_LIMIT for rank in best_ranks]

    def _ranks(self, above: int, up_to: int, limit: int) -> list[tuple[Any, ...]]:
        """The best rank of each group, in a range of ids. A group is a chat, or else a single entry."""
        sql = dialect()
        candidates = sql.candidates(ENTRIES, [Term(self.phrase)], self.scope)
        conditions, condition_params = self._conditions()
        group_column = "w.chat" if self.one_a_chat else "w.id"
        strength = f"{sql.least}({sql.occurrences}, {FULL_STRENGTH})"
        needle = self.phrase.needle
        with connection.cursor() as cursor:
            cursor.execute(
                f"""SELECT {group_column}, MAX({strength} * {_ID_LIMIT} + w.id)
                    FROM {candidates.source} AND {sql.row_id} > %s AND {sql.row_id} <= %s AND {conditions}
                    GROUP BY 1 ORDER BY 2 DESC LIMIT %s""",
                [needle, len(needle.encode()), *candidates.params, above, up_to, *condition_params, limit],
            )
            # Candidates that do not hold the phrase after all have no strength, and so come last.
            return [(group, rank) for group, rank in cursor.fetchall() if rank >= _ID_LIMIT]

    def _conditions(self) -> tuple[str, list[Any]]:
        chats, chat_params = self.chats.order_by().values("pk").query.sql_with_params()
        types = sorted(set(self.types or ORIGINAL_TYPES))
        placeholders = ", ".join("%s" for _ in types)
        conditions = f"w.chat IN ({chats}) AND w.type IN ({placeholders})"
        params = [*chat_params, *types]
        if self.seq_range:
            conditions += " AND w.seq BETWEEN %s AND %s"
            params += self.seq_range
        return conditions, params


def _indexed_ids() -> tuple[int, int]:
    with connection.cursor() as cursor:
        cursor.execute("SELECT (SELECT MIN(id) FROM history_words), (SELECT MAX(id) FROM history_words)")
        oldest, newest = cursor.fetchone()
    return oldest or 1, newest or 0
