"""Takes back one hunk or one file of a review, keeping later edits elsewhere in it. `restore` does the writing."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from uuid import UUID

from review_app import disk, restore, store
from review_app.access import Access, Denied
from review_app.compare import Hunk, compare, split_lines
from review_app.errors import Refusal
from review_app.models import Kind, Restore, RestoredFile, Status
from review_app.ranges import RETIRED, FileDiff
from review_app.restore_plan import NESTED, NOT_RECORDED, TOO_LARGE, WIDER_MODE, current
from review_app.state import State

ALREADY = "this change has already been reverted"
CONFLICT = "these lines were changed again later; edit the file yourself, or ask Oda to"
BETWEEN = "it was also edited between these turns; revert single changes, or each turn by itself"
CHANGED = "the file was changed again later; edit it yourself, or ask Oda to"


def prepare_hunk(owner_id: int, chat_key: UUID, file_diff: FileDiff, hunk_index: int, access: Access) -> Restore:
    with _explained(file_diff):
        if hunk_index not in range(len(_hunks(file_diff))):
            raise Refusal("the review has no such change; open it again")
    if not _editable(file_diff):
        return prepare_file(owner_id, chat_key, file_diff, access)
    with _explained(file_diff):
        seen, content = _current(access, file_diff)
        reverted = _without(file_diff, {hunk_index}, reverted_hunks(chat_key, file_diff), seen, content)
        return _save(owner_id, chat_key, file_diff, [hunk_index], seen, State.of(reverted, seen.mode), reverted)


def prepare_file(owner_id: int, chat_key: UUID, file_diff: FileDiff, access: Access) -> Restore:
    before, after = file_diff.before, file_diff.after
    with _explained(file_diff):
        if file_diff.kind == Kind.REPOSITORY:
            raise Refusal(NESTED)
        if file_diff.changed_between:
            raise Refusal(BETWEEN)
        seen, content = _current(access, file_diff)
        indexes = list(range(len(_hunks(file_diff))))
        if seen.same(before):
            raise Refusal(ALREADY)
        if seen.same_bytes(after) or seen.same_bytes(before):
            reverted = store.fetch(owner_id, before)
            if reverted is None:
                raise Refusal(TOO_LARGE if file_diff.kind == Kind.TOO_LARGE else NOT_RECORDED)
        elif _editable(file_diff):
            reverted = _without(file_diff, indexes, reverted_hunks(chat_key, file_diff), seen, content)
        else:
            raise Refusal(CHANGED)
        mode = seen.mode if before.git_mode == after.git_mode else before.mode
        target = State.of(reverted, mode) if before.exists else before
        return _save(owner_id, chat_key, file_diff, indexes, seen, target, reverted)


def reverted_hunks(chat_key: UUID, file_diff: FileDiff) -> set[int]:
    """The indexes of the hunks that this chat has reverted, where that was not undone."""
    reverts = Restore.objects.filter(
        chat_key=chat_key, source=file_diff.fingerprint, files__written=True, files__undone=False
    )
    return {index for hunks in reverts.values_list("hunks", flat=True) for index in hunks}


@contextmanager
def _explained(file_diff: FileDiff) -> Iterator[None]:
    if file_diff.retired:
        raise Refusal(RETIRED)
    try:
        yield
    except Denied as denial:
        raise Refusal(f"{denial} {WIDER_MODE}") from denial
    except Refusal as reason:
        raise Refusal(f'cannot revert "{file_diff.name}": {reason}') from None


def _hunks(file_diff: FileDiff) -> list[Hunk]:
    comparison = file_diff.comparison()
    return comparison.hunks if comparison else []


def _editable(file_diff: FileDiff) -> bool:
    both_files = file_diff.status == Status.MODIFIED and file_diff.before.is_file and file_diff.after.is_file
    return both_files and file_diff.comparison() is not None


def _current(access: Access, file_diff: FileDiff) -> tuple[State, bytes]:
    disk.check_allowed(access, file_diff.path)
    seen, content = current(access, file_diff.path)
    return seen, content or b""


def _without(file_diff: FileDiff, wanted: Collection[int], earlier: set[int], seen: State, content: bytes) -> bytes:
    """`content` with the `wanted` hunks taken back.

    Among repeated lines a comparison cannot tell which of them an earlier revert removed. So the file is rebuilt as
    the `earlier` reverts left it, and only what differs from that has to be found by comparing.
    """
    if not seen.is_file:
        raise Refusal("the file is no longer there")
    if seen.same_bytes(file_diff.after):
        earlier = set()
    base, places = _rebuilt(file_diff, earlier)
    edits = compare(base, content).hunks
    old, lines, hunks = file_diff.lines[0], split_lines(content), _hunks(file_diff)
    moved = {index: _moved(places[index], edits) for index in wanted}
    if made_again := {index for index in earlier.intersection(wanted) if moved[index] is None}:
        return _without(file_diff, wanted, earlier - made_again, seen, content)
    for index in sorted(set(wanted) - earlier, reverse=True):
        place = moved[index]
        if place is None:
            raise Refusal(CONFLICT)
        lines[place.start : place.stop] = old[hunks[index].old_start : hunks[index].old_end]
    if not all(line.endswith(b"\n") for line in lines[:-1]):
        raise Refusal(CONFLICT)  # Two lines would be joined, where the file used to end.
    if (result := b"".join(lines)) == content:
        raise Refusal(ALREADY)
    return result


def _rebuilt(file_diff: FileDiff, reverted: set[int]) -> tuple[bytes, list[range]]:
    """The new side with some hunks taken back, and the lines that each hunk occupies in it."""
    (old, new), position = file_diff.lines, 0
    lines: list[bytes] = []
    places = []
    for index, hunk in enumerate(_hunks(file_diff)):
        lines += new[position : hunk.new_start]
        start, position = len(lines), hunk.new_end
        lines += old[hunk.old_start : hunk.old_end] if index in reverted else new[hunk.new_start : hunk.new_end]
        places.append(range(start, len(lines)))
    return b"".join(lines + new[position:]), places


def _moved(place: range, edits: list[Hunk]) -> range | None:
    """Where those lines are after the edits, or None if an edit reached into them."""
    shift = 0
    for edit in edits:
        overlaps = edit.old_start < place.stop and edit.old_end > place.start
        if overlaps or edit.old_start == edit.old_end == place.start == place.stop:
            return None
        if edit.old_end <= place.start:
            shift = edit.new_end - edit.old_end
    return range(place.start + shift, place.stop + shift)


def _save(
    owner_id: int, chat_key: UUID, file_diff: FileDiff, hunks: list[int], seen: State, target: State, content: bytes
) -> Restore:
    revert = Restore(
        owner_id=owner_id, chat_key=chat_key, kind=Restore.Kind.REVERT.value, source=file_diff.fingerprint, hunks=hunks
    )
    with store.holding():
        if target.exists:
            store.keep(owner_id, {target.digest: content})
        return restore.save(revert, [RestoredFile(path=file_diff.path, name=file_diff.name, seen=seen, target=target)])
