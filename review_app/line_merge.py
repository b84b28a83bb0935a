"""The three-way merge of lines, for commit, apply and revert. Unlike in git's, edits to neighbouring lines merge."""

from collections.abc import Iterable
from typing import NamedTuple

from review_app.compare import Hunk, compare, is_binary, split_lines

Content = bytes | None
"""None where there is no file."""

# A comparison that runs out of time makes the whole file one edit, so a merge waits longer than a page would.
COMPARE_SECONDS = 20
OUR_MARKER = b"<" * 7


class Overlap(Exception):
    """Both sides changed the same lines, or the same file where it has no lines."""

    def __init__(self, marked: Content = None) -> None:
        self.marked = marked
        """The merged text, with both sides between conflict markers where they overlap."""


class Edit(NamedTuple):
    """`base[start:end]` becomes `lines`."""

    start: int
    end: int
    lines: tuple[bytes, ...]


def merge(base: Content, ours: Content, theirs: Content, labels: tuple[bytes, bytes] = (b"", b"")) -> Content:
    """Return `base` with the changes of both sides. Raises Overlap, whose markers name the sides by `labels`."""
    if ours in (base, theirs):
        return theirs
    if theirs == base:
        return ours
    if base is None or ours is None or theirs is None or any(map(is_binary, (base, ours, theirs))):
        raise Overlap
    return merge_edits(base, edits_between(base, ours), edits_between(base, theirs), labels)


def edits_between(base: bytes, changed: bytes) -> set[Edit]:
    lines = split_lines(changed)
    hunks = compare(base, changed, seconds=COMPARE_SECONDS).hunks
    return {Edit(hunk.old_start, hunk.old_end, tuple(lines[hunk.new_start : hunk.new_end])) for hunk in hunks}


def merge_edits(base: bytes, ours: set[Edit], theirs: set[Edit], labels: tuple[bytes, bytes] = (b"", b"")) -> bytes:
    """Merge as `merge` does, for a caller that knows where a side's edits lie."""
    lines = split_lines(base)
    groups = _colliding_groups(lines, ours | theirs)
    merged = []
    for group in groups:
        if len(group) == 1:
            merged.append(group[0])
            continue
        start = group[0].start
        end = max(edit.end for edit in group)
        sides = [_edited(lines, side.intersection(group), start, end) for side in (ours, theirs)]
        merged.append(Edit(start, end, (_between_markers(sides, labels),)))
    result = _edited(lines, merged, 0, len(lines))
    if any(len(group) > 1 for group in groups):
        raise Overlap(result)
    return result


def surviving(base: bytes, changed: bytes, current: bytes, *, unedited: bool) -> bytes:
    """Return `base` with those of the changes to `changed` that `current` still has: `unedited`, or in any form."""
    lines = split_lines(changed)
    since_base = edits_between(base, current)
    since_changed = edits_between(changed, current)
    kept = []
    for hunk in compare(base, changed, seconds=COMPARE_SECONDS).hunks:
        edit = Edit(hunk.old_start, hunk.old_end, tuple(lines[hunk.new_start : hunk.new_end]))
        is_untouched = not any(_touches(later, hunk) for later in since_changed)
        is_reworked = any(_reworks(later, edit) for later in since_base)
        if is_untouched or (is_reworked and not (unedited and edit.lines)):
            kept.append(edit)
    base_lines = split_lines(base)
    return _edited(base_lines, kept, 0, len(base_lines))


def _touches(later: Edit, hunk: Hunk) -> bool:
    if hunk.new_start == hunk.new_end:
        return later.start <= hunk.new_start <= later.end
    return later.start < hunk.new_end and hunk.new_start < later.end


def _reworks(later: Edit, edit: Edit) -> bool:
    if edit.start == edit.end:
        return later.start <= edit.start <= later.end and len(later.lines) > later.end - later.start
    return later.start < edit.end and edit.start < later.end


def _colliding_groups(base: list[bytes], edits: set[Edit]) -> list[list[Edit]]:
    groups: list[list[Edit]] = []
    for edit in sorted(edits):
        if groups and any(_collide(base, earlier, edit) for earlier in groups[-1]):
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _collide(base: list[bytes], first: Edit, second: Edit) -> bool:
    if first.end != second.start:
        return first.end > second.start
    both_insert_here = first.start == second.end
    joins_two_lines = bool(first.lines) and not first.lines[-1].endswith(b"\n")
    # Both sides may have made the same change, which would then be made twice.
    added_by_both = set(first.lines) & set(second.lines)
    removed_by_both = set(base[first.start : first.end]) & set(base[second.start : second.end])
    return both_insert_here or joins_two_lines or any(line.strip() for line in added_by_both | removed_by_both)


def _edited(base: list[bytes], edits: Iterable[Edit], start: int, end: int) -> bytes:
    """Return `base[start:end]` with the edits made."""
    lines: list[bytes] = []
    for edit in sorted(edits):
        lines += [*base[start : edit.start], *edit.lines]
        start = edit.end
    return b"".join(lines + base[start:end])


def _between_markers(sides: list[bytes], labels: tuple[bytes, bytes]) -> bytes:
    ending = b"\r\n" if b"\r\n" in b"".join(sides) else b"\n"
    ours, theirs = (side if side.endswith(b"\n") or not side else side + ending for side in sides)
    opening = OUR_MARKER + b" " + labels[0] + ending
    return opening + ours + b"=" * 7 + ending + theirs + b">" * 7 + b" " + labels[1] + ending
