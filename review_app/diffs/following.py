"""Finds what stands in one state of a file where some lines stood in another."""

from functools import lru_cache
from typing import NamedTuple

from review_app.compare import Hunk, compare, split_lines
from review_app.state import State, digest
from review_app.storage import store


class Stretch(NamedTuple):
    """`lines[start:end]` of a file."""

    start: int
    end: int


class Found(NamedTuple):
    stretch: Stretch
    """Empty where the lines were removed."""
    digest: str
    """Of the lines that stand there."""


@lru_cache(maxsize=4096)
def follow(owner_id: int, source: State, stretch: Stretch, target: State) -> Found | None:
    """None unless both contents are kept."""
    contents = store.fetch_many(owner_id, [source, target])
    if source.digest not in contents or target.digest not in contents:
        return None
    found = moved(stretch, compare(contents[source.digest], contents[target.digest]).hunks)
    lines = split_lines(contents[target.digest])[found.start : found.end]
    # A last line that only gains its line break, because more was added below it, is the same line.
    return Found(found, digest(b"".join(lines).rstrip(b"\r\n")))


def moved(stretch: Stretch, hunks: list[Hunk]) -> Stretch:
    """Returns where some lines of a comparison's old side stand on its new side."""
    start, end = stretch
    for hunk in hunks:
        shift = hunk.new_end - hunk.old_end
        is_line_for_line = hunk.new_start - hunk.old_start == shift
        if hunk.old_end <= stretch.start or (is_line_for_line and hunk.old_start <= stretch.start):
            start = stretch.start + shift
        elif hunk.old_start <= stretch.start:
            start = hunk.new_start
        if hunk.old_start >= stretch.end:
            break
        end = stretch.end + shift
        if hunk.old_end > stretch.end and not is_line_for_line:
            end = hunk.new_end
    return Stretch(start, end)
