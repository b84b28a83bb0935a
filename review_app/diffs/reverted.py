"""Which changes of a comparison are no longer in the file. The file decides, however they came to be taken back."""

from collections.abc import Collection
from dataclasses import dataclass, field
from uuid import UUID

from review_app.compare import Hunk, compare
from review_app.diffs.ranges import FileDiff
from review_app.models import Restore
from review_app.state import State


@dataclass(frozen=True)
class Marks:
    """What a review shows as reverted."""

    hunks: set[int] = field(default_factory=set)
    whole_file: bool = False


def marks_in(chat_key: UUID, file_diff: FileDiff, now: State, content: bytes) -> Marks:
    hunks = hunks_gone(chat_key, file_diff, now, content)
    every_hunk = bool(hunks) and len(hunks) == len(hunks_of(file_diff)) and not file_diff.mode_change
    return Marks(hunks, whole_file=every_hunk or now.same(file_diff.before))


def hunks_of(file_diff: FileDiff) -> list[Hunk]:
    comparison = file_diff.comparison()
    return comparison.hunks if comparison else []


def hunks_gone(chat_key: UUID, file_diff: FileDiff, now: State, content: bytes) -> set[int]:
    """The indexes of the hunks whose old lines are back in `content`."""
    hunks = hunks_of(file_diff)
    if now.same_bytes(file_diff.before):
        return set(range(len(hunks)))
    if now.same_bytes(file_diff.after) or not now.is_file or not file_diff.before.is_file or file_diff.sides is None:
        return set()
    # Among repeated lines a comparison cannot tell which of them a revert removed, so Oda's own reverts go first.
    recorded = recorded_reverts(chat_key, file_diff)
    base, places = rebuilt(file_diff, recorded)
    edits = compare(base, content).hunks
    gone = {index for index in recorded if _is_intact(places[index], edits)}
    edits_to_old = compare(file_diff.sides[0], content).hunks
    for index, hunk in enumerate(hunks):
        has_left = index not in recorded and _is_edited(places[index], edits)
        if has_left and _is_intact(range(hunk.old_start, hunk.old_end), edits_to_old):
            gone.add(index)
    return gone


def recorded_reverts(chat_key: UUID, file_diff: FileDiff) -> set[int]:
    """The hunks that this chat has reverted from this very comparison, where that was not undone."""
    reverts = Restore.objects.filter(
        chat_key=chat_key, source=file_diff.fingerprint, files__written=True, files__undone=False
    )
    return {index for hunks in reverts.values_list("hunks", flat=True) for index in hunks}


def rebuilt(file_diff: FileDiff, reverted: Collection[int]) -> tuple[bytes, list[range]]:
    """The new side with some hunks taken back, and the lines that each hunk occupies in it."""
    old, new = file_diff.lines
    position = 0
    lines: list[bytes] = []
    places = []
    for index, hunk in enumerate(hunks_of(file_diff)):
        lines += new[position : hunk.new_start]
        start = len(lines)
        if index in reverted:
            lines += old[hunk.old_start : hunk.old_end]
        else:
            lines += new[hunk.new_start : hunk.new_end]
        places.append(range(start, len(lines)))
        position = hunk.new_end
    return b"".join(lines + new[position:]), places


def _is_edited(place: range, edits: list[Hunk]) -> bool:
    """Return whether an edit reached into those lines or, where there are none, added some."""
    overlaps = any(edit.old_start < place.stop and edit.old_end > place.start for edit in edits)
    return overlaps or any(edit.old_start == edit.old_end == place.start == place.stop for edit in edits)


def _is_intact(place: range, edits: list[Hunk]) -> bool:
    if place:
        return not _is_edited(place, edits)
    # Where lines were only added, an edit to a neighbour may have added others.
    return not any(edit.old_start <= place.start <= edit.old_end for edit in edits)
