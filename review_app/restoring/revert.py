"""Takes back one hunk or one file of a review, keeping later edits elsewhere in it. `restore` does the writing."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from uuid import UUID

from review_app.access import Access, Denied
from review_app.diffs import file_history, reverted
from review_app.diffs.ranges import RETIRED, FileDiff
from review_app.diffs.reverted import Marks
from review_app.errors import FileRefusal, Refusal
from review_app.line_merge import Edit, Overlap, edits_between, merge_edits
from review_app.models import FileWrite, Kind, Restore, RestoredFile, SeenChange, Status
from review_app.restoring import restore
from review_app.restoring.file_plan import current_in_memory
from review_app.restoring.items import NESTED, NOT_RECORDED, TOO_LARGE, WIDER_MODE
from review_app.state import ABSENT, State
from review_app.storage import copies, disk, store

ALREADY = "this change has already been reverted"
CONFLICT = "these lines were changed again later; edit the file yourself, or ask Oda to"
BETWEEN = "it was also edited between these turns; revert single changes, or each turn by itself"
CHANGED = "the file was changed again later; edit it yourself, or ask Oda to"


def marks(chat_key: UUID, file_diff: FileDiff, access: Access) -> Marks:
    if file_diff.kind == Kind.REPOSITORY:
        return Marks()
    try:
        seen, content = current_in_memory(access, file_diff.path)
        keeps_new_name = bool(file_diff.renamed_from) and seen.exists
        if file_diff.renamed_from and not seen.exists:
            seen, content = current_in_memory(access, file_diff.renamed_from)
    except Refusal:
        return Marks()
    found = reverted.marks_in(chat_key, file_diff, seen, content)
    return replace(found, whole_file=False) if keeps_new_name else found


def marks_for_patch(chat_key: UUID, access: Access) -> Callable[[FileDiff], Marks | None]:
    """Only what the person reverted, and is still gone. A rewind or a later turn takes nothing out of a patch."""
    reverts = RestoredFile.objects.filter(
        restore__chat_key=chat_key, restore__kind=Restore.Kind.REVERT, written=True, undone=False
    )
    left_by_reverts = dict(reverts.order_by("pk").values_list("path", "target"))

    def reverted_in(file_diff: FileDiff) -> Marks | None:
        state = left_by_reverts.get(file_diff.path)
        if state is None:
            return None
        now = marks(chat_key, file_diff, access)
        content = store.fetch(file_diff.owner_id, state)
        if content is None:
            return now
        then = reverted.marks_in(chat_key, file_diff, state, content)
        if now.hunks == then.hunks and not now.whole_file:
            return now
        return Marks(now.hunks & then.hunks, now.whole_file and then.whole_file)

    return reverted_in


def prepare_hunk(owner_id: int, chat_key: UUID, file_diff: FileDiff, hunk_index: int, access: Access) -> Restore:
    with _explained(file_diff):
        if hunk_index not in range(len(reverted.hunks_of(file_diff))):
            raise Refusal("the review has no such change; open it again")
    if not _is_editable(file_diff):
        return prepare_file(owner_id, chat_key, file_diff, access)
    with _explained(file_diff):
        seen, content = _current(access, file_diff)
        content = _without(chat_key, file_diff, {hunk_index}, seen, content)
        file = _written(file_diff, seen, State.of(content, seen.mode), [hunk_index])
        return _save(owner_id, chat_key, file_diff, [hunk_index], [file], content)


def prepare_file(owner_id: int, chat_key: UUID, file_diff: FileDiff, access: Access) -> Restore:
    before = file_diff.before
    with _explained(file_diff):
        if file_diff.kind == Kind.REPOSITORY:
            raise Refusal(NESTED)
        if file_diff.changed_between:
            raise Refusal(BETWEEN)
        seen, content = _current(access, file_diff)
        indexes = list(range(len(reverted.hunks_of(file_diff))))
        if seen.same(before) and not file_diff.halves:
            raise Refusal(ALREADY)
        if seen.same_bytes(file_diff.after) or seen.same_bytes(before):
            content = _earlier_content(file_diff)
        elif _is_editable(file_diff):
            content = _without(chat_key, file_diff, indexes, seen, content)
        else:
            raise Refusal(CHANGED)
        mode = seen.mode if before.git_mode == file_diff.after.git_mode else before.mode
        target = State.of(content, mode) if before.exists else before
        if file_diff.halves:
            files = _renamed_back(access, file_diff, seen, target)
        else:
            files = [_written(file_diff, seen, target, indexes)]
        return _save(owner_id, chat_key, file_diff, indexes, files, content)


def _renamed_back(access: Access, file_diff: FileDiff, seen: State, target: State) -> list[RestoredFile]:
    deleted, created = file_diff.halves
    if _current(access, deleted)[0].exists:
        raise Refusal(f"{deleted.name} exists again; move it away first")
    files = [_written(deleted, ABSENT, target, []), _written(created, seen, ABSENT, [])]
    for file in files:
        file.bundle = deleted.key
    return files


@contextmanager
def _explained(file_diff: FileDiff) -> Iterator[None]:
    if file_diff.retired:
        raise Refusal(RETIRED)
    try:
        yield
    except Denied as denial:
        raise Refusal(f"{denial} {WIDER_MODE}") from denial
    except Refusal as reason:
        raise FileRefusal("revert", file_diff.name, str(reason)) from None


def _is_editable(file_diff: FileDiff) -> bool:
    both_files = file_diff.status == Status.MODIFIED and file_diff.before.is_file and file_diff.after.is_file
    return both_files and file_diff.comparison() is not None


def _current(access: Access, file_diff: FileDiff) -> tuple[State, bytes]:
    disk.check_allowed(access, file_diff.path)
    return current_in_memory(access, file_diff.path)


def _earlier_content(file_diff: FileDiff) -> bytes:
    content = store.fetch(file_diff.owner_id, file_diff.before)
    copy = copies.files_of(file_diff.owner_id, [file_diff.before]).get(file_diff.before.digest)
    if content is None and copy:
        content = disk.read_file(copy)[1]
    if content is None:
        raise Refusal(TOO_LARGE if file_diff.kind == Kind.TOO_LARGE else NOT_RECORDED)
    return content


def _without(chat_key: UUID, file_diff: FileDiff, wanted: Collection[int], seen: State, content: bytes) -> bytes:
    """Return `content` with the `wanted` hunks taken back.

    The file is rebuilt as earlier reverts left it, so only what differs from that has to be found by comparing.
    """
    if not seen.is_file:
        raise Refusal("the file is no longer there")
    gone = reverted.hunks_gone(chat_key, file_diff, seen, content)
    base, places = reverted.rebuilt(file_diff, gone)
    old_lines = file_diff.lines[0]
    taking_back = set()
    for index, hunk in enumerate(reverted.hunks_of(file_diff)):
        if index in wanted and index not in gone:
            place = places[index]
            taking_back.add(Edit(place.start, place.stop, tuple(old_lines[hunk.old_start : hunk.old_end])))
    try:
        result = merge_edits(base, edits_between(base, content), taking_back)
    except Overlap:
        raise Refusal(CONFLICT) from None
    if result == content:
        raise Refusal(ALREADY)
    return result


def _written(file_diff: FileDiff, seen: State, target: State, hunks: list[int]) -> RestoredFile:
    file = RestoredFile(path=file_diff.path, name=file_diff.name, seen=seen, target=target)
    file.detail = _lines_of(file_diff, hunks)
    if not target.exists:
        file.new_folders = _count_folders_made_for(file_diff)
    return file


def _save(
    owner_id: int, chat_key: UUID, file_diff: FileDiff, hunks: list[int], files: list[RestoredFile], content: bytes
) -> Restore:
    revert = Restore(
        owner_id=owner_id, chat_key=chat_key, kind=Restore.Kind.REVERT.value, source=file_diff.fingerprint, hunks=hunks
    )
    revert.turns = list(file_diff.change_set_ids)
    with store.holding():
        store.keep(owner_id, {file.target.digest: content for file in files if file.target.exists})
        return restore.save(revert, files)


def _lines_of(file_diff: FileDiff, indexes: list[int]) -> str:
    """Names a single hunk's lines as the review numbers them. A whole file's revert needs no such words."""
    if len(indexes) != 1 or not _is_editable(file_diff):
        return ""
    hunk = reverted.hunks_of(file_diff)[indexes[0]]
    start, end = (hunk.new_start, hunk.new_end) if hunk.new_end > hunk.new_start else (hunk.old_start, hunk.old_end)
    return f"line {end}" if end == start + 1 else f"lines {start + 1}–{end}"


def _count_folders_made_for(file_diff: FileDiff) -> int:
    """Another file of the same turns may have been the first in its folder."""
    made = set()
    for model in (FileWrite, SeenChange):
        rows = model.objects.filter(change_set__in=file_diff.change_set_ids, new_folders__gt=0)
        for path, count in rows.values_list("path", "new_folders"):
            made.update(path.parents[:count])
    return file_history.count_made_above(file_diff.path, made)
