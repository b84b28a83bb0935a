"""Writes the files of a restore or an undo, a batch at a time.

Each batch is journalled before its first file changes, and each file is checked once more just before it is replaced.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.errors import Refusal
from review_app.line_merge import Overlap, merge
from review_app.models import HIDDEN_PARTS, Consent, FileWrite, Restore
from review_app.restoring.file_plan import current
from review_app.restoring.items import RETIRED
from review_app.restoring.moves import Move, Mover
from review_app.state import State
from review_app.storage import copies, disk, journal, store
from review_app.storage.files import explained, open_folder
from review_app.storage.locks import path_lock

FOLDER_IN_THE_WAY = "a folder with other files in it is now in its place"
FILE_IN_THE_WAY = "a folder on its path is now a link or a file"
OTHER_HALF = "the other half of its rename could not be put back"
DAMAGED_COPY = "its safety copy is missing or damaged"
BATCH_FILES = 100


class Rewriter(Mover):
    def run(self, moves: Sequence[Move]) -> None:
        """Deletions come first, since a file may have to give way to a folder, or a folder to a file.

        The new name of a rename waits until the old one is back, unless it is in the way.
        """
        folders = [move for move in moves if move.wanted.is_folder or move.expected.is_folder]
        files = [move for move in moves if not (move.wanted.is_folder or move.expected.is_folder)]
        renames = by_bundle(move for move in files if move.file.git_part not in HIDDEN_PARTS)
        for halves in renames:
            self._check_together(halves)
        waiting = _able_to_wait([move for halves in renames for move in halves], moves)
        self._delete([move for move in files if not move.wanted.exists and move not in waiting])
        self._make_or_remove([move for move in folders if move.wanted.exists])
        self._in_batches([move for move in files if move.wanted.exists])
        for halves in renames:
            if any(move.is_skipped for move in halves):
                self.skip([move for move in halves if move in waiting and not move.is_skipped], Refusal(OTHER_HALF))
        self._delete([move for move in files if move in waiting])
        self._make_or_remove([move for move in reversed(folders) if not move.wanted.exists])

    def _make_or_remove(self, folders: list[Move]) -> None:
        for move in folders:
            path = move.file.path
            write = self.write_for(move, move.expected, move.wanted)
            try:
                write.new_folders = disk.check_allowed(self._access, path)
                with explained(self._access, path, "write"):
                    disk.put_folder(path, move.wanted.mode, make=write.new_folders)
                journal.commit([write], self._access, {})
                journal.mark_landed([write])
            except Refusal as refusal:
                self.skip([move], refusal)
        self.remove_emptied_folders(move for move in folders if not move.wanted.exists)

    def _check_together(self, halves: list[Move]) -> None:
        for move in halves:
            try:
                disk.check_allowed(self._access, move.file.path)
                if not current(self._access, move.file.path)[0].same_bytes(move.expected):
                    raise journal.Stale(move.file.name)
            except Refusal as refusal:
                self.skip([other for other in halves if other is not move], Refusal(OTHER_HALF))
                self.skip([move], refusal)
                return

    def _delete(self, moves: list[Move]) -> None:
        self._in_batches(moves)
        self.remove_emptied_folders(moves)

    def remove_emptied_folders(self, deletions: Iterable[Move]) -> None:
        made = {folder for move in deletions for folder in move.file.path.parents[: move.new_folders]}
        for folder in sorted(made, reverse=True):
            disk.remove_if_empty(self._access, folder)

    def _in_batches(self, moves: list[Move]) -> None:
        left = [move for move in moves if not move.is_skipped]
        for batch in store.batches_by_size(left, lambda move: move.expected.size + move.wanted.size, BATCH_FILES):
            self._lease.check()
            self._write_batch(batch)

    def _write_batch(self, moves: list[Move]) -> None:
        owner_id = self._restore.owner_id
        sources: dict[str, bytes | Path] = {**copies.files_of(owner_id, [move.wanted for move in moves])}
        sources |= store.fetch_many(owner_id, [move.wanted for move in moves if move.wanted.digest not in sources])
        has_copy = copies.present(owner_id, [move.expected.digest for move in moves])
        to_store: dict[str, bytes] = {}
        planned: list[tuple[Move, FileWrite]] = []
        for move in moves:
            try:
                planned.append((move, self._plan(move, sources, to_store)))
            except Refusal as refusal:
                self.skip([move], refusal)
        try:
            unstored = {digest: content for digest, content in to_store.items() if digest not in has_copy}
            journal.commit([write for _, write in planned], self._access, unstored)
        except Refusal as refusal:
            self.skip([move for move, _ in planned], refusal)
            return
        landed = []
        for move, write in planned:
            try:
                self._put(move, write, sources)
                landed.append(write)
            except Refusal as refusal:
                self.skip([move], refusal)
        journal.mark_landed(landed)

    def _plan(self, move: Move, sources: dict[str, bytes | Path], to_store: dict[str, bytes]) -> FileWrite:
        """Adds what the file holds now to `to_store`, unless it is so large that the journal must copy it."""
        path = move.file.path
        wanted = move.wanted
        if wanted.digest not in sources:
            raise Refusal(RETIRED)
        new_folders = disk.check_allowed(self._access, path)
        now, content = current(self._access, path, most=settings.ODA_COMPARE_BYTES)
        if not now.exists:
            _require_folders_above(path)
        # The files of a git folder were judged together, by git's state.
        if not now.same_bytes(move.expected) and move.file.git_part not in HIDDEN_PARTS:
            merged = self._merged(move, now, content)
            wanted = State.of(merged, wanted.mode)
            sources[wanted.digest] = to_store[wanted.digest] = merged
        if content is not None:
            to_store[now.digest] = content
        if wanted.mode == move.expected.mode and now.exists:  # The mode is no part of what is put back, so it stays.
            wanted = wanted._replace(mode=now.mode)
        write = self.write_for(move, now, wanted)
        write.new_folders = new_folders
        return write

    def _merged(self, move: Move, now: State, content: bytes | None) -> bytes:
        """Undoes a revert or an edit in a file that has changed elsewhere. Anything else is refused."""
        is_of_lines = self._undoing and self._restore.kind in (Restore.Kind.REVERT, Restore.Kind.EDIT)
        if is_of_lines and content is not None and now.is_file and move.expected.is_file and move.wanted.is_file:
            sides = copies.fetch_small(self._restore.owner_id, [move.expected, move.wanted])
            with suppress(Overlap, KeyError):
                return merge(sides[move.expected.digest], content, sides[move.wanted.digest]) or b""
        raise journal.Stale(move.file.name)

    def _put(self, move: Move, write: FileWrite, sources: dict[str, bytes | Path]) -> None:
        content = sources[write.after.digest] if write.after.exists else None
        with explained(self._access, write.path, "write"), path_lock(write.path):
            if not (write.before.exists or write.after.exists):
                return
            if isinstance(content, Path) and disk.state_of(content).digest != write.after.digest:
                write.delete()
                raise Refusal(DAMAGED_COPY)
            if not write.before.exists and not clear_the_place(self._access, write.path):
                write.delete()
                raise Refusal(FOLDER_IN_THE_WAY)
            # Being read-only did not keep a command from changing it, and git's objects always are.
            is_odas = move.file.git_part in HIDDEN_PARTS or move.file.consent == Consent.COMMANDS
            journal.put(write, self._access, content, even_read_only=is_odas)


def by_bundle(moves: Iterable[Move]) -> list[list[Move]]:
    bundles = defaultdict(list)
    for move in moves:
        if move.file.bundle:
            bundles[move.file.bundle].append(move)
    return list(bundles.values())


def _able_to_wait(halves: list[Move], moves: Sequence[Move]) -> set[Move]:
    """Return the deletions among `halves` that are in the way of nothing that is to be written."""
    if not halves:
        return set()
    coming = {move.file.path for move in moves if move.wanted.exists}
    above = {folder for path in coming for folder in path.parents}
    leaving = [move for move in halves if not move.wanted.exists]
    return {move for move in leaving if move.file.path not in above and coming.isdisjoint(move.file.path.parents)}


def _require_folders_above(path: Path) -> None:
    try:
        with open_folder(path.parent):
            return
    except NotADirectoryError:
        raise Refusal(FILE_IN_THE_WAY) from None
    except OSError:
        return  # A missing folder will be made, and any other cause is named when the file is read.


def clear_the_place(access: Access, path: Path) -> bool:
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
