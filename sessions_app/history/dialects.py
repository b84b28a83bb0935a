"""The SQL that differs between the databases. Their indexes only find candidates; `matching` confirms them."""

import json
from typing import Any, Protocol

from django.db import connection

from sessions_app.history.words import Phrase, spaced

CANDIDATE_TOKENS = 16


class Dialect(Protocol):
    occurrences: str
    """How often the needle stands in a row's words. Its parameters are the needle and its length in bytes."""
    least: str

    def store(self, tokens_by_entry: dict[int, list[str]], scopes: list[str]) -> int:
        """Writes or replaces the rows of those entries that still exist, and says how many did."""

    def candidates(self, phrase: Phrase, scope: str, above: int, up_to: int) -> tuple[str, list[Any]]:
        """FROM and WHERE for the rows `w`, in a range of ids, that may hold the phrase."""


class Sqlite:
    occurrences = "(length(CAST(w.words AS BLOB)) - length(CAST(replace(w.words, %s, '') AS BLOB))) / %s"
    least = "min"

    def store(self, tokens_by_entry: dict[int, list[str]], scopes: list[str]) -> int:
        rows = json.dumps({pk: spaced(tokens) for pk, tokens in tokens_by_entry.items()}, ensure_ascii=False)
        with connection.cursor() as cursor:
            # One statement for the batch: FTS5 writes a new segment after each.
            cursor.execute(
                """INSERT INTO history_words (id, chat, seq, type, scopes, words)
                   SELECT e.id, e.session_id, e.seq, e.type, %s, batch.value
                   FROM json_each(%s) batch CROSS JOIN sessions_app_entry e WHERE e.id = CAST(batch.key AS INTEGER)
                   ON CONFLICT (id) DO UPDATE SET scopes = excluded.scopes, words = excluded.words""",
                [" ".join(scopes), rows],
            )
            return int(cursor.rowcount)

    def candidates(self, phrase: Phrase, scope: str, above: int, up_to: int) -> tuple[str, list[Any]]:
        tokens = phrase.tokens[:CANDIDATE_TOKENS]
        unfinished = phrase.unfinished and tokens == phrase.tokens
        if unfinished and len(tokens[-1]) == 1:
            # Nearly every row has a word that starts with a given letter, and listing them costs more than it saves.
            tokens, unfinished = tokens[:-1], False
        query = f'scopes : "{scope}"'
        if tokens:
            quoted = " ".join(tokens).replace('"', '""')
            query += f' AND words : "{quoted}"{" *" if unfinished else ""}'
        return (
            """history_terms CROSS JOIN history_words w ON w.id = history_terms.rowid
               WHERE history_terms MATCH %s AND history_terms.rowid > %s AND history_terms.rowid <= %s""",
            [query, above, up_to],
        )


class PostgreSql:
    occurrences = "(octet_length(w.words) - octet_length(replace(w.words, %s, ''))) / %s"
    least = "least"

    # GIN refuses a key of more than about 2,700 bytes.
    TERM_LENGTH = 64
    # An array cannot be searched by prefix, so the starts of words are terms too.
    PREFIX_LENGTHS = (2, 4)

    def store(self, tokens_by_entry: dict[int, list[str]], scopes: list[str]) -> int:
        words = [spaced(tokens) for tokens in tokens_by_entry.values()]
        terms = [" ".join([*scopes, *self._terms(set(tokens))]) for tokens in tokens_by_entry.values()]
        with connection.cursor() as cursor:
            # The lock stands in for a foreign key. Skipping what is being deleted rules out a deadlock.
            cursor.execute(
                """INSERT INTO history_words (id, chat, seq, type, terms, words)
                   SELECT e.id, e.session_id, e.seq, e.type, string_to_array(batch.terms, ' '), batch.words
                   FROM unnest(%s::bigint[], %s::text[], %s::text[]) batch (id, terms, words)
                   JOIN sessions_app_entry e USING (id) ORDER BY e.id FOR KEY SHARE OF e SKIP LOCKED
                   ON CONFLICT (id) DO UPDATE SET terms = excluded.terms, words = excluded.words""",
                [list(tokens_by_entry), terms, words],
            )
            return int(cursor.rowcount)

    def candidates(self, phrase: Phrase, scope: str, above: int, up_to: int) -> tuple[str, list[Any]]:
        finished = phrase.tokens[:-1] if phrase.unfinished else phrase.tokens
        terms = [scope, *(token[: self.TERM_LENGTH] for token in finished[:CANDIDATE_TOKENS])]
        if phrase.unfinished:
            terms += self._prefixes(phrase.tokens[-1])[-1:]
        return "history_words w WHERE w.terms @> %s::text[] AND w.id > %s AND w.id <= %s", [terms, above, up_to]

    def _terms(self, tokens: set[str]) -> set[str]:
        return {term for token in tokens for term in (token[: self.TERM_LENGTH], *self._prefixes(token))}

    def _prefixes(self, token: str) -> list[str]:
        return [f"{token[:length]}*" for length in self.PREFIX_LENGTHS if len(token) >= length]


def dialect() -> Dialect:
    return Sqlite() if connection.vendor == "sqlite" else PostgreSql()
