"""Tables, from CSV text or from a sheet."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

# Where several fit, the first wins. A comma comes last because it is the one that also stands inside values.
DELIMITERS = ["\t", ";", "|", ","]
SAMPLE_LINES = 50
SAMPLE_CHARACTERS = 64_000
EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
# The sniffer goes by any quote mark that it finds, even the apostrophe in O'Neil.
QUOTED_OR_QUOTE = re.compile(r""""[^"]*"|["']""")


@dataclass(frozen=True)
class Table:
    rows: list[list[str]]
    is_partial: bool
    title: str = ""


def rows_of_csv(text: str, usual_delimiter: str) -> Iterator[list[str]]:
    """Raises csv.Error for text that is no table."""
    if hint := EXCEL_HINT.match(text):
        delimiter = hint[1]
        text = text[hint.end() :]
    else:
        delimiter = _sniffed(text) or usual_delimiter
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=delimiter != " ")


def as_csv(table: Table) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(table.rows)
    return text.getvalue()


def _sniffed(text: str) -> str | None:
    unquoted = QUOTED_OR_QUOTE.sub("", text[:SAMPLE_CHARACTERS])
    # A title above the table would make every delimiter seem irregular.
    rows = [line for line in unquoted.splitlines() if any(delimiter in line for delimiter in DELIMITERS)]
    sniffer = csv.Sniffer()
    sniffer.preferred = DELIMITERS
    with suppress(csv.Error):
        return sniffer.sniff("\n".join(rows[:SAMPLE_LINES]), "".join(DELIMITERS)).delimiter
    return None
