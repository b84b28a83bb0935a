"""The SQL that differs between the databases. Their indexes find candidates, and a substring test confirms them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from django.db import connection

from sessions_app.history.words import Phrase, Term, spaced

CANDIDATE_TOKENS = 16
CANDIDATE_TERMS = 16


@dataclass(frozen=True)
class Table:
    name: str
    index: str


ENTRIES = Table("history_words", "history_terms")
FILES = Table("history_files", "history_file_terms")


@dataclass(frozen=True)
class Row:
    tokens: list[str]
    scopes: list[str]
    shown: str | None = None
    """What its snippets are cut from, unless that is just the entry's text."""


@dataclass
class Candidates:
    source: str
    """FROM and WHERE for the rows `w` that may hold the terms."""
    params: list[Any]
    unconfirmed: list[Term] = field(default_factory=list)
    """The terms that such a row may lack after all."""


class Dialect(Protocol):
    occurrences: str
    """How often the needle stands in a row's words. Its parameters are the needle and its length in bytes."""
    contains: str
    """Whether the needle, its parameter, stands there at all."""
    least: str
    """The function that gives the smaller of two numbers."""
    row_id: str
    """A candidate's id, as the index can narrow it down."""
    first_rows: str
    """Takes some rows of the query that fills its `{}`, as many as its parameter says."""

    def store(self, table: Table, rows: dict[int, Row]) -> int:
        """Writes or replaces the rows of those entries that still exist, and says how many did."""

    def candidates(self, table: Table, terms: Sequence[Term], scope: str, any_of: Sequence[str] = ()) -> Candidates:
        """Among the rows that have the scope, and one of the scopes in `any_of` if it names some."""


class Sqlite:
    occurrences = "(length(CAST(w.words AS BLOB)) - length(CAST(replace(w.words, %s, '') AS BLOB))) / %s"
    contains = "instr(w.words, %s) > 0"
    least = "min"
    row_id = "found.rowid"
    first_rows = "{} LIMIT %s"

    # FTS5 keeps a list of rows for each start of two characters. For any other, it first gathers every row that has it.
    LISTED_PREFIX = 2
    MOST_GATHERED_ROWS = 20_000
    SAMPLED_ROWS = 200

    def __init__(self) -> None:
        self._estimates: dict[tuple[Table, str], int] = {}

    def store(self, table: Table, rows: dict[int, Row]) -> int:
        batch = {pk: [" ".join(row.scopes), spaced(row.tokens), row.shown] for pk, row in rows.items()}
        with connection.cursor() as cursor:
            # One statement for the batch: FTS5 writes a new segment after each.
            cursor.execute(
                f"""INSERT INTO {table.name} (id, chat, seq, type, scopes, words, shown)
                    SELECT e.id, e.session_id, e.seq, e.type, json_extract(batch.value, '$[0]'),
                           json_extract(batch.value, '$[1]'), json_extract(batch.value, '$[2]')
                    FROM json_each(%s) batch CROSS JOIN sessions_app_entry e WHERE e.id = CAST(batch.key AS INTEGER)
                    ON CONFLICT (id) DO UPDATE
                    SET scopes = excluded.scopes, words = excluded.words, shown = excluded.shown""",
                [json.dumps(batch, ensure_ascii=False)],
            )
            return int(cursor.rowcount)

    def candidates(self, table: Table, terms: Sequence[Term], scope: str, any_of: Sequence[str] = ()) -> Candidates:
        conditions = [f'scopes : "{scope}"']
        if any_of:
            chats = " OR ".join(f'"{each}"' for each in any_of)
            conditions.append(f"scopes : ({chats})")
        unconfirmed = list(terms[CANDIDATE_TERMS:])
        for term in terms[:CANDIDATE_TERMS]:
            phrases = [self._quick_to_find(table, phrase) for phrase in term.phrases]
            if phrases != term.phrases:
                unconfirmed.append(term)
            if all(phrase.tokens for phrase in phrases):
                conditions.append(f"words : ({' OR '.join(map(self._quoted, phrases))})")
        source = f"""{table.index} found CROSS JOIN {table.name} w ON w.id = found.rowid
                     WHERE found.{table.index} MATCH %s"""
        return Candidates(source, [" AND ".join(conditions)], unconfirmed)

    def _quick_to_find(self, table: Table, phrase: Phrase) -> Phrase:
        """The phrase, or else a start of it."""
        if len(phrase.tokens) > CANDIDATE_TOKENS:
            return Phrase(phrase.tokens[:CANDIDATE_TOKENS])
        *finished, last = phrase.tokens
        if not phrase.unfinished or len(last) == self.LISTED_PREFIX:
            return phrase
        if self._rows_with_prefix(table, last) <= self.MOST_GATHERED_ROWS:
            return phrase
        if len(last) < self.LISTED_PREFIX:
            return Phrase(finished)
        return Phrase([*finished, last[: self.LISTED_PREFIX]], unfinished=True)

    def _rows_with_prefix(self, table: Table, prefix: str) -> int:
        """An estimate, from rows at even steps through the table."""
        if (table, prefix) not in self._estimates:
            with connection.cursor() as cursor:
                cursor.execute(f"SELECT coalesce(max(id), 0) FROM {table.name}")
                newest = cursor.fetchone()[0]
                step = newest // self.SAMPLED_ROWS + 1
                cursor.execute(
                    f"""SELECT count(*) FROM {table.name} w
                        WHERE id IN (SELECT value FROM json_each(%s)) AND {self.contains}""",
                    [json.dumps(list(range(newest, 0, -step))), f" {prefix}"],
                )
                self._estimates[table, prefix] = cursor.fetchone()[0] * step
        return self._estimates[table, prefix]

    def _quoted(self, phrase: Phrase) -> str:
        escaped = " ".join(phrase.tokens).replace('"', '""')
        if phrase.unfinished:
            return f'"{escaped}" *'
        return f'"{escaped}"'


class PostgreSql:
    occurrences = "(octet_length(w.words) - octet_length(replace(w.words, %s, ''))) / %s"
    contains = "strpos(w.words, %s) > 0"
    least = "least"
    row_id = "w.id"
    # Told of the limit, the planner would read the whole table in the hope of filling it soon.
    first_rows = "WITH matches AS MATERIALIZED ({}) SELECT * FROM matches LIMIT %s"

    # GIN refuses a key of more than about 2,700 bytes.
    KEY_LENGTH = 64
    # An array cannot be searched by prefix, so the starts of words are keys too.
    PREFIX_LENGTHS = (2, 4)

    def store(self, table: Table, rows: dict[int, Row]) -> int:
        keys = [" ".join([*row.scopes, *self._keys_to_store(set(row.tokens))]) for row in rows.values()]
        words = [spaced(row.tokens) for row in rows.values()]
        shown = [row.shown for row in rows.values()]
        with connection.cursor() as cursor:
            # The lock stands in for a foreign key. Skipping what is being deleted rules out a deadlock.
            cursor.execute(
                f"""INSERT INTO {table.name} (id, chat, seq, type, terms, words, shown)
                    SELECT e.id, e.session_id, e.seq, e.type, string_to_array(terms, ' '), words, batch.shown
                    FROM unnest(%s::bigint[], %s::text[], %s::text[], %s::text[]) batch (id, terms, words, shown)
                    JOIN sessions_app_entry e USING (id) ORDER BY e.id FOR KEY SHARE OF e SKIP LOCKED
                    ON CONFLICT (id) DO UPDATE
                    SET terms = excluded.terms, words = excluded.words, shown = excluded.shown""",
                [list(rows), keys, words, shown],
            )
            return int(cursor.rowcount)

    def candidates(self, table: Table, terms: Sequence[Term], scope: str, any_of: Sequence[str] = ()) -> Candidates:
        required = [scope]
        choices = [list(any_of)] if any_of else []
        for term in terms[:CANDIDATE_TERMS]:
            keys_by_phrase = [self._keys_to_find(phrase) for phrase in term.phrases]
            if not term.other_forms:
                required += keys_by_phrase[0]
            elif all(keys_by_phrase):
                choices.append([keys[0] for keys in keys_by_phrase])
        source = f"{table.name} w WHERE w.terms @> %s::text[]" + " AND w.terms && %s::text[]" * len(choices)
        unconfirmed = [term for term in terms[:CANDIDATE_TERMS] if not all(map(self._is_a_key, term.phrases))]
        return Candidates(source, [required, *choices], [*unconfirmed, *terms[CANDIDATE_TERMS:]])

    def _is_a_key(self, phrase: Phrase) -> bool:
        return len(phrase.tokens) == 1 and not phrase.unfinished and len(phrase.tokens[0]) < self.KEY_LENGTH

    def _keys_to_find(self, phrase: Phrase) -> list[str]:
        finished = phrase.tokens[:-1] if phrase.unfinished else phrase.tokens
        keys = [token[: self.KEY_LENGTH] for token in finished[:CANDIDATE_TOKENS]]
        if phrase.unfinished:
            longest_prefix = self._prefixes(phrase.tokens[-1])[-1:]
            keys += longest_prefix
        return keys

    def _keys_to_store(self, tokens: set[str]) -> set[str]:
        whole_words = {token[: self.KEY_LENGTH] for token in tokens}
        return whole_words.union(*map(self._prefixes, tokens))

    def _prefixes(self, token: str) -> list[str]:
        return [f"{token[:length]}*" for length in self.PREFIX_LENGTHS if len(token) >= length]


def dialect() -> Dialect:
    if connection.vendor == "sqlite":
        return Sqlite()
    return PostgreSql()
