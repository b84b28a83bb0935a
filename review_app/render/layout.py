"""Which lines a review shows, and on which rows."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from django.conf import settings

from review_app.compare import CONTEXT, Hunk


class Same(NamedTuple):
    old: int
    new: int


class Gap(NamedTuple):
    old: int
    new: int
    length: int


class Changed(NamedTuple):
    """An old line and the new one in its place; `shows` says which of them this row displays."""

    old: int | None
    new: int | None
    hunk: Hunk
    first: bool
    shows: str


Row = Same | Gap | Changed


def lay_out(hunks: list[Hunk], old_length: int, *, split: bool) -> tuple[list[Row], bool]:
    """The rows, and whether the limit cut them short. Both layouts show the same lines."""
    rows: list[Row] = []
    room = settings.ODA_REVIEW_LINES
    for piece in _pieces(hunks, old_length):
        if isinstance(piece, Gap):
            rows.append(piece)
        elif room == 0:
            return rows, True
        elif isinstance(piece, Same):
            rows.append(piece)
            room -= 1
        else:
            old, new = range(piece.old_start, piece.old_end), range(piece.new_start, piece.new_end)
            # A hunk that does not fit shares the room between its sides, or a rewrite would look like a deletion.
            old_room = max(room // 2, room - len(new))
            shown_old = old[:old_room]
            shown_new = new[: room - len(shown_old)]
            rows += _changed(piece, shown_old, shown_new, split)
            if len(old) + len(new) > room:
                return rows, True
            room -= len(old) + len(new)
    return rows, False


def _pieces(hunks: list[Hunk], old_length: int) -> Iterator[Same | Gap | Hunk]:
    old = new = 0
    for index, hunk in enumerate(hunks):
        yield from _unchanged(old, new, hunk.old_start - old, CONTEXT if index else 0, CONTEXT)
        yield hunk
        old, new = hunk.old_end, hunk.new_end
    if hunks:
        yield from _unchanged(old, new, old_length - old, CONTEXT, 0)


def _unchanged(old: int, new: int, length: int, head: int, tail: int) -> Iterator[Same | Gap]:
    hidden = length - head - tail
    if hidden <= 1:  # A bar would take as much room as the line it hides.
        head, tail, hidden = length, 0, 0
    yield from (Same(old + offset, new + offset) for offset in range(head))
    if hidden:
        yield Gap(old + head, new + head, hidden)
    yield from (Same(old + offset, new + offset) for offset in range(length - tail, length))


def _changed(hunk: Hunk, old: range, new: range, split: bool) -> list[Changed]:
    pairs = list(zip_longest(old, new))
    if split:
        sides = [(pair, "both") for pair in pairs]
    else:
        sides = [(pair, "old") for pair in pairs[: len(old)]] + [(pair, "new") for pair in pairs[: len(new)]]
    return [Changed(pair[0], pair[1], hunk, index == 0, shows) for index, (pair, shows) in enumerate(sides)]
