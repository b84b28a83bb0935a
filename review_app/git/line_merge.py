"""A three-way merge in which, unlike in git's, edits to neighbouring lines do not conflict."""

from itertools import pairwise
from typing import NamedTuple

from review_app.compare import compare, is_binary, split_lines

Content = bytes | None
"""None where there is no file."""


class Overlap(Exception):
    """Both sides changed the same lines, or the same file where it has no lines."""


class Edit(NamedTuple):
    start: int
    end: int
    lines: tuple[bytes, ...]


def merge(base: Content, ours: Content, theirs: Content) -> Content:
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    if base is None or ours is None or theirs is None or any(map(is_binary, (base, ours, theirs))):
        raise Overlap
    edits = sorted(_edits(base, ours) | _edits(base, theirs))
    if any(_collide(first, second) for first, second in pairwise(edits)):
        raise Overlap
    lines = split_lines(base)
    for edit in reversed(edits):
        lines[edit.start : edit.end] = edit.lines
    if not all(line.endswith(b"\n") for line in lines[:-1]):
        raise Overlap  # Two lines would be joined, where the file used to end.
    return b"".join(lines)


def _edits(base: bytes, changed: bytes) -> set[Edit]:
    lines = split_lines(changed)
    hunks = compare(base, changed).hunks
    return {Edit(hunk.old_start, hunk.old_end, tuple(lines[hunk.new_start : hunk.new_end])) for hunk in hunks}


def _collide(first: Edit, second: Edit) -> bool:
    if first.end != second.start:
        return first.end > second.start
    both_insert_here = first.start == second.end
    # One edit may hold the other, whose lines would then appear twice.
    share_a_line = any(line.strip() for line in set(first.lines) & set(second.lines))
    return both_insert_here or share_a_line
