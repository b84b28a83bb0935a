"""Which lines a review shows, and on which rows."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from django.conf import settings

from review_app.compare import CONTEXT, Hunk


class Same(NamedTuple):
    """An unchanged line, by its index on each side."""

    old: int
    new: int


class Gap(NamedTuple):
    """Unchanged lines that a bar stands for."""

    old: int
    new: int
    length: int


class Changed(NamedTuple):
    """An old line and the new one in its place. A unified row shows one, and needs the other to mark changed words."""

    old: int | None
    new: int | None
    hunk: Hunk
    starts_hunk: bool = False
    shows_old: bool = True
    shows_new: bool = True


Row = Same | Gap | Changed


class Layout(NamedTuple):
    rows: list[Row]
    truncated: bool
    """The limit on lines cut the rows short."""


def lay_out(hunks: list[Hunk], old_length: int, *, split: bool) -> Layout:
    """Side by side and unified show the same lines."""
    rows: list[Row] = []
    lines_left = settings.ODA_REVIEW_LINES
    for piece in _pieces(hunks, old_length):
        if isinstance(piece, Gap):
            rows.append(piece)
        elif lines_left == 0:
            return Layout(rows, truncated=True)
        elif isinstance(piece, Same):
            rows.append(piece)
            lines_left -= 1
        else:
            rows += _changed_rows(piece, lines_left, split=split)
            lines_left -= (piece.old_end - piece.old_start) + (piece.new_end - piece.new_start)
            if lines_left < 0:
                return Layout(rows, truncated=True)
    return Layout(rows, truncated=False)


def _pieces(hunks: list[Hunk], old_length: int) -> Iterator[Same | Gap | Hunk]:
    if not hunks:
        return
    old = 0
    new = 0
    after_previous = 0
    for hunk in hunks:
        yield from _unchanged(old, new, hunk.old_start - old, head=after_previous, tail=CONTEXT)
        yield hunk
        old = hunk.old_end
        new = hunk.new_end
        after_previous = CONTEXT
    yield from _unchanged(old, new, old_length - old, head=CONTEXT, tail=0)


def _unchanged(old: int, new: int, length: int, *, head: int, tail: int) -> list[Same | Gap]:
    """The first `head` and last `tail` lines of a stretch, with a bar for those between."""

    def lines(start: int, end: int) -> list[Same | Gap]:
        return [Same(old + offset, new + offset) for offset in range(start, end)]

    hidden = length - head - tail
    if hidden <= 1:  # A bar would take as much room as the line it hides.
        return lines(0, length)
    return [*lines(0, head), Gap(old + head, new + head, hidden), *lines(length - tail, length)]


def _changed_rows(hunk: Hunk, most_lines: int, *, split: bool) -> list[Changed]:
    old_lines = range(hunk.old_start, hunk.old_end)
    new_lines = range(hunk.new_start, hunk.new_end)
    # A hunk that does not fit shares the room between its sides, or a rewrite would look like a deletion.
    old_lines = old_lines[: max(most_lines // 2, most_lines - len(new_lines))]
    new_lines = new_lines[: most_lines - len(old_lines)]
    pairs = list(zip_longest(old_lines, new_lines))
    if split:
        rows = [Changed(old, new, hunk) for old, new in pairs]
    else:
        rows = [Changed(old, new, hunk, shows_new=False) for old, new in pairs if old is not None]
        rows += [Changed(old, new, hunk, shows_old=False) for old, new in pairs if new is not None]
    if rows:
        rows[0] = rows[0]._replace(starts_hunk=True)
    return rows
