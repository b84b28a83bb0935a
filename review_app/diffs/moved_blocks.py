"""Finds the blocks of lines that were removed in one place and added in another, within a file or between files."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from review_app.diffs.ranges import FileDiff
from review_app.diffs.reverted import hunks_of

# Less than this repeats by chance, as closing brackets do.
FEWEST_LINES = 3
FEWEST_CHARACTERS = 40


class Line(NamedTuple):
    diff: FileDiff
    hunk: int
    number: int
    text: bytes
    """Without its indentation, which a move often changes."""


class Move(NamedTuple):
    source: Line
    target: Line
    length: int


def among(diffs: Sequence[FileDiff]) -> Iterator[Move]:
    """Yield each moved block. A removed line is the source of one block at most."""
    removed: list[Line] = []
    added: list[Line] = []
    for diff in diffs:
        for index, hunk in enumerate(hunks_of(diff)):
            old, new = diff.lines
            removed += [Line(diff, index, at + 1, old[at].strip()) for at in range(hunk.old_start, hunk.old_end)]
            added += [Line(diff, index, at + 1, new[at].strip()) for at in range(hunk.new_start, hunk.new_end)]
    starts = {_opening(removed, at): at for at in reversed(range(len(removed)))}
    used: set[int] = set()
    at = 0
    while at < len(added):
        start = starts.get(_opening(added, at)) if added[at].text else None
        length = 0 if start is None else _common_length(removed, start, added, at, used)
        characters = sum(len(line.text) for line in added[at : at + length])
        if start is None or length < FEWEST_LINES or characters < FEWEST_CHARACTERS:
            at += 1
            continue
        used.update(range(start, start + length))
        if not _in_one_hunk(removed[start], added[at]):  # There it was only indented anew.
            yield Move(removed[start], added[at], length)
        at += length


def _opening(lines: list[Line], at: int) -> tuple[bytes, ...]:
    return tuple(line.text for line in lines[at : at + FEWEST_LINES])


def _in_one_hunk(one: Line, other: Line) -> bool:
    return one.diff is other.diff and one.hunk == other.hunk


def _common_length(removed: list[Line], start: int, added: list[Line], at: int, used: set[int]) -> int:
    most = min(len(removed) - start, len(added) - at)
    for length in range(most):
        source = removed[start + length]
        target = added[at + length]
        is_unbroken = _in_one_hunk(source, removed[start]) and _in_one_hunk(target, added[at])
        if source.text != target.text or not is_unbroken or start + length in used:
            return length
    return most
