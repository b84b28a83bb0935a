"""Rows as HTML; the package's docstring describes the markup."""

from dataclasses import dataclass

from django.conf import settings
from django.utils.safestring import SafeString

from review_app.compare import line_text
from review_app.ranges import FileDiff
from review_app.render.colour import Spans, line_html, tokens_by_line
from review_app.render.layout import Changed, Gap, Row, Same, lay_out
from review_app.render.words import changed_words

CHUNK_ROWS, FIRST_ROWS = 100, 300
NO_LINE = '<span class="num none"></span><span class="line none"></span>'


@dataclass(frozen=True)
class Rendered:
    html: SafeString
    total: int
    """Rows in the whole comparison, up to the limit."""
    next_start: int | None
    """Where the rows that follow these begin, if any do."""
    truncated: bool


def rows(
    file_diff: FileDiff,
    *,
    split: bool,
    start: int = 0,
    count: int | None = None,
    colour: bool = False,
    ignore_whitespace: bool = False,
) -> Rendered:
    """`count` rows from `start`, or all the rest. There are none where lines cannot be compared."""
    comparison = file_diff.comparison(ignore_whitespace=ignore_whitespace)
    if comparison is None:
        return Rendered(SafeString(), 0, None, False)
    laid_out, truncated = lay_out(comparison.hunks, len(file_diff.lines[0]), split=split)
    start = max(start, 0)
    end = len(laid_out) if count is None else min(start + max(count, 0), len(laid_out))
    painter = Painter(file_diff, split=split, colour=colour, words=not comparison.timed_out)
    chunks = (
        f'<div class="chunk" data-start="{first}">{painter.paint(laid_out[first : min(first + CHUNK_ROWS, end)])}</div>'
        for first in range(start, end, CHUNK_ROWS)
    )
    return Rendered(SafeString("".join(chunks)), len(laid_out), end if end < len(laid_out) else None, truncated)


def context_rows(
    file_diff: FileDiff, *, old_start: int, new_start: int, count: int, split: bool, colour: bool = True
) -> SafeString:
    """The rows that a bar hides. Past the review's limit, the rest stays behind a new bar."""
    old, new = old_start - 1, new_start - 1
    count = min(count, len(file_diff.lines[0]) - old, len(file_diff.lines[1]) - new) if min(old, new) >= 0 else 0
    shown = min(count, settings.ODA_REVIEW_LINES)
    opened: list[Row] = [Same(old + offset, new + offset) for offset in range(shown)]
    if count > shown:
        opened.append(Gap(old + shown, new + shown, count - shown))
    return SafeString(Painter(file_diff, split=split, colour=colour, words=False).paint(opened))


class Side:
    def __init__(self, name: str, lines: list[bytes], colour: bool) -> None:
        self.lines = lines
        self.tokens = tokens_by_line(name, [line_text(line) for line in lines]) if colour else ()

    def text(self, index: int) -> str:
        return line_text(self.lines[index])

    def html(self, index: int, marks: Spans = ()) -> str:
        return line_html(self.text(index), self.tokens[index] if self.tokens else (), marks)


class Painter:
    def __init__(self, file_diff: FileDiff, *, split: bool, colour: bool, words: bool) -> None:
        self.old, self.new = (Side(file_diff.name, lines, colour) for lines in file_diff.lines)
        self.split, self.words = split, words
        exact = file_diff.comparison()
        self.indexes = {hunk: index for index, hunk in enumerate(exact.hunks if exact else [])}

    def paint(self, rows: list[Row]) -> str:
        return "".join(
            self._same(row) if isinstance(row, Same) else _bar(row) if isinstance(row, Gap) else self._changed(row)
            for row in rows
        )

    def _same(self, row: Same) -> str:
        old, new = f'data-old="{row.old + 1}"', f'data-new="{row.new + 1}"'
        line = f'<span class="line">{self.new.html(row.new)}</span>'
        if not self.split:
            return f'<div class="row"><span class="num" {old} {new}></span>{line}</div>'
        left = f'<span class="num" {old}></span><span class="line">{self.old.html(row.old)}</span>'
        return f'<div class="row">{left}<span class="num" {new}></span>{line}</div>'

    def _changed(self, row: Changed) -> str:
        marks: tuple[Spans, Spans] = (), ()
        if self.words and row.old is not None and row.new is not None:
            marks = changed_words(self.old.text(row.old), self.new.text(row.new))
        left = right = NO_LINE if self.split else ""
        if row.old is not None and row.shows != "new":
            line = self.old.html(row.old, marks[0])
            left = f'<span class="num removed" data-old="{row.old + 1}"></span><del class="line">{line}</del>'
        if row.new is not None and row.shows != "old":
            line = self.new.html(row.new, marks[1])
            right = f'<span class="num added" data-new="{row.new + 1}"></span><ins class="line">{line}</ins>'
        hunk = f' data-hunk="{self.indexes[row.hunk]}"' if row.hunk in self.indexes else ""
        return f'<div class="row"{hunk}{" data-first" if row.first else ""}>{left}{right}</div>'


def _bar(gap: Gap) -> str:
    place = f'data-old-start="{gap.old + 1}" data-new-start="{gap.new + 1}" data-count="{gap.length}"'
    label = f"{gap.length:,} unchanged line{'' if gap.length == 1 else 's'}"
    return f'<button type="button" class="gap" {place}>{label}</button>'
