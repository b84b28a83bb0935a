"""Does the writing for a restore or an undo, a batch of files at a time.

Each batch is journalled before its first file changes, and each file is checked once more just before it is replaced.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from review_app.access import Access
from review_app.errors import Code, FileRefusal, Refusal
from review_app.models import FileWrite, Restore, RestoredFile
from review_app.restoring.restore_plan import RETIRED, current
from review_app.state import State, path_key
from review_app.storage import disk, journal, store
from review_app.storage.checkouts import CheckoutLease
from review_app.storage.files import explained, open_folder
from review_app.storage.locks import path_lock

CHANGED_SINCE_CHOSEN = "changed outside Oda after it was chosen"
CHANGED_SINCE_RESTORE = "changed since the restore"
FOLDER_IN_THE_WAY = "a folder with other files in it is now in its place"
FILE_IN_THE_WAY = "a folder on its path is now a link or a file"
BATCH_FILES = 100


@dataclass
class Move:
    file: RestoredFile
    expected: State
    wanted: State
    new_folders: int
    """How many folders above it go with it, if it is deleted and they are empty then."""


class Rewriter:
    def __init__(self, restore: Restore, access: Access, lease: CheckoutLease, *, undoing: bool) -> None:
        self._restore = restore
        self._access = access
        self._lease = lease
        self._undoing = undoing

    def run(self, moves: list[Move]) -> None:
        """Deletions come first, since a file may have to give way to a folder, or a folder to a file."""
        deletions = [move for move in moves if not move.wanted.exists]
        self._in_batches(deletions)
        self._remove_emptied_folders(deletions)
        self._in_batches([move for move in moves if move.wanted.exists])

    def _in_batches(self, moves: list[Move]) -> None:
        for batch in store.batches_by_size(moves, lambda move: move.expected.size + move.wanted.size, BATCH_FILES):
            self._lease.check()
            skipped = self._write_batch(batch)
            RestoredFile.objects.bulk_update(skipped, ["reason", "undo_reason"])

    def _write_batch(self, moves: list[Move]) -> list[RestoredFile]:
        """Returns the files that it had to skip, each with its reason."""
        contents = store.fetch_many(self._restore.owner_id, [move.wanted for move in moves])
        skipped = []
        planned: list[tuple[Move, FileWrite]] = []
        for move in moves:
            try:
                planned.append((move, self._plan(move, contents)))
            except Refusal as refusal:
                skipped.append(self._skip(move, refusal))
        writes = [write for _, write in planned]
        try:
            journal.commit(writes, self._access, contents)
        except Refusal as refusal:
            return skipped + [self._skip(move, refusal) for move, _ in planned]

        landed = []
        for move, write in planned:
            try:
                self._put(write, contents)
                landed.append(write)
            except Refusal as refusal:
                skipped.append(self._skip(move, refusal))
        journal.mark_landed(landed)
        return skipped

    def _plan(self, move: Move, contents: dict[str, bytes]) -> FileWrite:
        """Adds what the file holds now to `contents`."""
        path = move.file.path
        if move.wanted.digest not in contents:
            raise Refusal(RETIRED)
        new_folders = disk.check_allowed(self._access, path)
        now, content = current(self._access, path)
        if not now.exists:
            _require_folders_above(path)
        if not now.same_bytes(move.expected):
            raise journal.Stale(move.file.name)
        contents[now.digest] = content or b""
        wanted = move.wanted
        if wanted.mode == move.expected.mode:  # The mode is no part of what is being put back, so it stays as it is.
            wanted = wanted._replace(mode=now.mode)
        return FileWrite(
            owner_id=self._restore.owner_id,
            chat_key=self._restore.chat_key,
            restored_file=move.file,
            is_undo=self._undoing,
            path=path,
            key=path_key(path),
            before=now,
            after=wanted,
            new_folders=new_folders,
        )

    def _put(self, write: FileWrite, contents: dict[str, bytes]) -> None:
        content = contents[write.after.digest] if write.after.exists else None
        with explained(self._access, write.path, "write"), path_lock(write.path):
            is_new = write.after.exists and not write.before.exists
            if is_new and not _clear_the_place(self._access, write.path):
                write.delete()
                raise Refusal(FOLDER_IN_THE_WAY)
            journal.put(write, self._access, content)

    def _skip(self, move: Move, refusal: Refusal) -> RestoredFile:
        reason = refusal.cause if isinstance(refusal, FileRefusal) else str(refusal)
        if refusal.code == Code.STALE:
            reason = CHANGED_SINCE_RESTORE if self._undoing else CHANGED_SINCE_CHOSEN
        if self._undoing:
            move.file.undo_reason = reason
        else:
            move.file.reason = reason
        return move.file

    def _remove_emptied_folders(self, deletions: list[Move]) -> None:
        made = {folder for move in deletions for folder in move.file.path.parents[: move.new_folders]}
        for folder in sorted(made, reverse=True):
            disk.remove_if_empty(self._access, folder)


def _require_folders_above(path: Path) -> None:
    try:
        with open_folder(path.parent):
            return
    except NotADirectoryError:
        raise Refusal(FILE_IN_THE_WAY) from None
    except OSError:
        return  # A missing folder will be made, and any other cause is named when the file is read.


def _clear_the_place(access: Access, path: Path) -> bool:
    """Removes a folder that stands where the file belongs, if it holds only other folders."""
    if path.is_symlink() or not path.is_dir():
        return True
    folders = []
    for folder, _, files in os.walk(path):
        if files:
            return False
        folders.append(Path(folder))
    for empty in reversed(folders):
        disk.remove_if_empty(access, empty)
    return not os.path.lexists(path)
