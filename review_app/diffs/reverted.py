"""Which changes of a comparison are no longer in the file. The file decides, however they came to be taken back."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field, replace
from uuid import UUID

from django.db.models import Max

from review_app.compare import Hunk, compare
from review_app.diffs.ranges import FileDiff
from review_app.line_merge import Overlap, merge
from review_app.models import ChangedFile, Restore, RestoredFile
from review_app.state import State
from review_app.storage import store


@dataclass(frozen=True)
class Marks:
    """What a review shows as reverted."""

    hunks: set[int] = field(default_factory=set)
    whole_file: bool = False
    in_part: set[int] = field(default_factory=set)
    """The hunks of which a revert in another review, such as one turn's, took back only some lines."""
    lines: set[int] = field(default_factory=set)
    """Those lines of the new side, counted from 1."""
    content: bytes | None = None
    """The new side without them, and without `hunks`."""


def marks_in(chat_key: UUID, file_diff: FileDiff, now: State, content: bytes) -> Marks:
    hunks = hunks_gone(chat_key, file_diff, now, content)
    every_hunk = bool(hunks) and len(hunks) == len(hunks_of(file_diff)) and not file_diff.mode_change
    marks = Marks(hunks, whole_file=every_hunk or now.same(file_diff.before))
    if marks.whole_file or not now.is_file or now.same_bytes(file_diff.after):
        return marks
    return _with_other_reverts(chat_key, file_diff, marks, content)


def _with_other_reverts(chat_key: UUID, file_diff: FileDiff, marks: Marks, content: bytes) -> Marks:
    """Adds the reverts that were made in a review of some of the same turns, and whose lines are still gone."""
    if not hunks_of(file_diff) or not file_diff.after.is_file:
        return marks
    left = whole = rebuilt(file_diff, marks.hunks)[0]
    for revert in _reverts_within(chat_key, file_diff):
        sides = store.fetch_many(file_diff.owner_id, [revert.seen, revert.target])
        with suppress(Overlap, KeyError):
            seen = sides[revert.seen.digest]
            target = sides[revert.target.digest]
            if merge(seen, content, target) == content:
                left = merge(seen, left, target) or b""
    if left == whole:
        return marks
    edits = compare(b"".join(file_diff.lines[1]), left).hunks
    lines = {line + 1 for edit in edits for line in range(edit.old_start, edit.old_end)}
    in_part = set()
    for index, hunk in enumerate(hunks_of(file_diff)):
        if any(edit.old_start <= hunk.new_end and edit.old_end >= hunk.new_start for edit in edits):
            in_part.add(index)
    return replace(marks, in_part=in_part - marks.hunks, lines=lines, content=left)


def _reverts_within(chat_key: UUID, file_diff: FileDiff) -> list[RestoredFile]:
    """Those from before the file's last card among the turns are part of that card's sides already."""
    cards = ChangedFile.objects.filter(change_set__in=file_diff.change_set_ids, key=file_diff.key)
    last_card = cards.aggregate(at=Max("change_set__finished"))["at"]
    if last_card is None:
        return []
    reverts = RestoredFile.objects.filter(
        restore__chat_key=chat_key,
        restore__kind=Restore.Kind.REVERT,
        restore__created__gt=last_card,
        path=file_diff.path,
        written=True,
        undone=False,
    )
    found = reverts.exclude(restore__source=file_diff.fingerprint).select_related("restore").order_by("pk")
    return [revert for revert in found if not set(revert.restore.turns).isdisjoint(file_diff.change_set_ids)]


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
