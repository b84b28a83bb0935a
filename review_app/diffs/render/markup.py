"""Rows as HTML; the package's docstring describes the markup."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.template.defaultfilters import pluralize
from django.utils.safestring import SafeString

from review_app.compare import line_text
from review_app.diffs.ranges import FileDiff
from review_app.diffs.render.colour import LONGEST_LINE, Spans, Tokens, line_html, tokens_by_line
from review_app.diffs.render.layout import Changed, Gap, Row, Same, lay_out
from review_app.diffs.render.words import changed_words
from review_app.errors import Refusal

CHUNK_ROWS = 100
FIRST_ROWS = 300
NO_LINE = '<span class="num none"></span><span class="line none"></span>'
EXCERPT = 500
BEFORE_THE_CHANGE = 20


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
        return Rendered(SafeString(), total=0, next_start=None, truncated=False)
    old_lines, _ = file_diff.lines
    layout = lay_out(comparison.hunks, len(old_lines), split=split)
    total = len(layout.rows)
    start = max(start, 0)
    end = total
    if count is not None:
        end = min(start + max(count, 0), total)

    painter = Painter(file_diff, split=split, colour=colour, marks_words=not comparison.timed_out)
    chunks = []
    for first in range(start, end, CHUNK_ROWS):
        chunk_rows = layout.rows[first : min(first + CHUNK_ROWS, end)]
        chunks.append(f'<div class="chunk" data-start="{first}">{painter.paint(chunk_rows)}</div>')
    next_start = end if end < total else None
    return Rendered(SafeString("".join(chunks)), total, next_start, layout.truncated)


def context_rows(
    file_diff: FileDiff, *, old_start: int, new_start: int, count: int, split: bool, colour: bool = True
) -> SafeString:
    """The rows that a bar hides. Past the review's limit, the rest stays behind a new bar."""
    if old_start < 1 or new_start < 1:
        return SafeString()
    old = old_start - 1
    new = new_start - 1
    old_lines, new_lines = file_diff.lines
    count = min(count, len(old_lines) - old, len(new_lines) - new)
    shown = min(count, settings.ODA_REVIEW_LINES)
    opened: list[Row] = [Same(old + offset, new + offset) for offset in range(shown)]
    if count > shown:
        opened.append(Gap(old + shown, new + shown, count - shown))
    painter = Painter(file_diff, split=split, colour=colour, marks_words=False)
    return SafeString(painter.paint(opened))


def whole_line(file_diff: FileDiff, *, side: str, number: int) -> SafeString:
    """What a folded line opens to. `side` is "old" or "new", and lines count from 1."""
    old_lines, new_lines = file_diff.lines
    lines = old_lines if side == "old" else new_lines
    if not 1 <= number <= len(lines):
        raise Refusal("This comparison has no such line. Open it again.")
    return SafeString(line_html(Side(side, file_diff.name, lines, colour=False).text(number - 1)))


class Side:
    """The file before the change, or after it."""

    def __init__(self, which: str, name: str, lines: list[bytes], colour: bool) -> None:
        self.which = which
        self.lines = lines
        self.tokens: Sequence[Tokens] = ()
        if colour:
            self.tokens = tokens_by_line(name, [self.text(index) for index in range(len(lines))])

    def text(self, index: int) -> str:
        text = line_text(self.lines[index])
        if index == 0:  # A change of the byte order mark is said in words.
            return text.removeprefix("\ufeff")
        return text

    def html(self, index: int, changed: Spans = (), excerpt_start: int = 0) -> str:
        text = self.text(index)
        if is_folded(text):
            excerpt = line_html(shown_part(text, excerpt_start), (), changed)
            return with_button(excerpt, excerpt_start, len(text), self.which, index + 1)
        tokens = self.tokens[index] if self.tokens else ()
        return line_html(text, tokens, changed)


class Painter:
    def __init__(self, file_diff: FileDiff, *, split: bool, colour: bool, marks_words: bool) -> None:
        old_lines, new_lines = file_diff.lines
        self.old = Side("old", file_diff.name, old_lines, colour)
        self.new = Side("new", file_diff.name, new_lines, colour)
        self.split = split
        self.marks_words = marks_words
        # Hunks are numbered as the exact comparison has them, even where whitespace is being ignored.
        exact = file_diff.comparison()
        exact_hunks = exact.hunks if exact else []
        self.hunk_numbers = {hunk: number for number, hunk in enumerate(exact_hunks)}

    def paint(self, rows: list[Row]) -> str:
        return "".join(map(self._row, rows))

    def _row(self, row: Row) -> str:
        if isinstance(row, Same):
            return self._same(row)
        if isinstance(row, Gap):
            return _bar(row)
        return self._changed(row)

    def _same(self, row: Same) -> str:
        old_number = f'data-old="{row.old + 1}"'
        new_number = f'data-new="{row.new + 1}"'
        line = f'<span class="line">{self.new.html(row.new)}</span>'
        if not self.split:
            return f'<div class="row"><span class="num" {old_number} {new_number}></span>{line}</div>'
        left = f'<span class="num" {old_number}></span><span class="line">{self.old.html(row.old)}</span>'
        return f'<div class="row">{left}<span class="num" {new_number}></span>{line}</div>'

    def _changed(self, row: Changed) -> str:
        excerpt_start, removed_words, added_words = self._compare_lines(row)
        left = right = NO_LINE if self.split else ""
        if row.old is not None and row.shows_old:
            line = self.old.html(row.old, removed_words, excerpt_start)
            left = f'<span class="num removed" data-old="{row.old + 1}"></span><del class="line">{line}</del>'
        if row.new is not None and row.shows_new:
            line = self.new.html(row.new, added_words, excerpt_start)
            right = f'<span class="num added" data-new="{row.new + 1}"></span><ins class="line">{line}</ins>'
        attributes = ""
        if row.hunk in self.hunk_numbers:
            attributes += f' data-hunk="{self.hunk_numbers[row.hunk]}"'
        if row.starts_hunk:
            attributes += " data-first"
        return f'<div class="row"{attributes}>{left}{right}</div>'

    def _compare_lines(self, row: Changed) -> tuple[int, Spans, Spans]:
        """Where the excerpts of folded lines start, and the changed words in what each side shows."""
        if not self.marks_words or row.old is None or row.new is None:
            return 0, (), ()
        old = self.old.text(row.old)
        new = self.new.text(row.new)
        start = excerpt_start(old, new)
        return start, *changed_words(shown_part(old, start), shown_part(new, start))


def _bar(gap: Gap) -> str:
    place = f'data-old-start="{gap.old + 1}" data-new-start="{gap.new + 1}" data-count="{gap.length}"'
    label = f"{gap.length:,} unchanged line{pluralize(gap.length)}"
    return f'<button type="button" class="gap" {place}>{label}</button>'


def is_folded(text: str) -> bool:
    return len(text) > LONGEST_LINE


def excerpt_start(old: str, new: str) -> int:
    """Just before the first difference between a line and the one that replaced it."""
    if not is_folded(old) or not is_folded(new):
        return 0
    ends = range(1, min(len(old), len(new)) + 1)
    in_common = bisect_left(ends, True, key=lambda end: old[:end] != new[:end])
    return max(in_common - BEFORE_THE_CHANGE, 0)


def shown_part(text: str, start: int) -> str:
    if not is_folded(text):
        return text
    return text[start : start + EXCERPT]


def with_button(excerpt_html: str, start: int, length: int, side: str, number: int) -> str:
    """The button comes first, where it is in view without scrolling."""
    label = f"Show all {length:,} characters"
    button = f'<button type="button" class="unfold" data-side="{side}" data-line="{number}">{label}</button>'
    opening = "…" if start else ""
    closing = "…" if start + EXCERPT < length else ""
    return f"{button}{opening}{excerpt_html}{closing}"
