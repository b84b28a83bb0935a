"""Finds the files that need a safety copy: all in the workspace and its git folders that a snapshot has not stored."""

import os
import re
import stat
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from review_app.access import Access
from review_app.recording.safety import rebuildable
from review_app.recording.safety.extent import Extent
from review_app.recording.snapshots import manifest
from review_app.recording.snapshots.manifest import STAMP, Depth, Entries
from review_app.recording.snapshots.reader import GONE, RACY_SECONDS
from review_app.recording.snapshots.snapshot import Snapshot
from review_app.repository import layout, listing
from review_app.repository.ignoring import folders_above
from review_app.state import State
from review_app.storage.files import FOLDER_FLAGS

LOOSE_OBJECTS = re.compile(rb"/objects/[0-9a-f]{2}$")
# Git's locks and half-written objects. One that came back would only be in git's way.
PASSING_IN_GIT = re.compile(rb"\.lock$|/objects/(pack/|[0-9a-f]{2}/)?(tmp_|\.tmp-)[^/]*$")
# Past this many loose objects in a folder, each is looked at only when the folder has changed.
FULL_FOLDER = 8
REMEASURE_SECONDS = 3600
REMEMBERED_FOLDERS = 20_000
OPEN_TO_ALL = 0o055
LARGE_BYTES = 2 * 1024 * 1024
# Plain numbers, for the loop over files.
DEPTH = STAMP.size
STORED = Depth.STORED.value


@dataclass
class Unit:
    """What fits the budget whole or not at all: a file, a git folder, or a folder that holds no recorded file."""

    path: bytes
    is_git: bool = False
    size: int = 0
    names: list[bytes] = field(default_factory=list)
    pending: dict[bytes, os.stat_result] = field(default_factory=dict)
    """Its files that have no copy as they are now."""
    large: dict[bytes, os.stat_result] = field(default_factory=dict)
    """Those that may take less room than their length, through holes or a hard link."""


class Folder(NamedTuple):
    path: bytes
    status: os.stat_result
    unit: Unit | None
    beside: list[bytes]
    """The names in the folder above."""

    @property
    def stamp(self) -> tuple[bytes, int, float]:
        return self.path, self.status.st_ino, self.status.st_ctime


_name_counts: dict[tuple[bytes, int, float], int] = {}
"""How many names a folder holds while its stamp stays the same. It spares most passes listing most folders."""


class Walk:
    """One pass over a workspace. `entries` gets the records from `known` whose stamps still match."""

    def __init__(self, access: Access, recorded: Snapshot, known: Entries, earlier: Extent, deadline: float) -> None:
        self.entries: Entries = {}
        self.units: list[Unit] = []
        self.extent = Extent()
        self._access = access
        self._recorded = recorded
        self._known = known
        self._earlier = earlier
        self._deadline = deadline
        self._root_length = len(os.fsencode(recorded.root).rstrip(b"/")) + 1
        self._hidden = {os.fsencode(path) for path in (*access.hidden, settings.ODA_DATA_DIR.resolve())}
        self._wanted = {os.fsencode(access.workspace / name): wanted for name, wanted in access.wants_copies.items()}
        self._stored_by_snapshot = {name for name, record in recorded.entries.items() if record[DEPTH] == STORED}
        self._stored_counts = Counter([name.rpartition(b"/")[0] for name in self._stored_by_snapshot])
        unstored = recorded.entries.keys() - self._stored_by_snapshot
        self._with_recorded_files = folders_above([*unstored, *(folder + b"/" for folder in self._stored_counts)])
        self._known_names = list(known)
        self._known_records = list(known.values())
        self._waiting: list[Folder] = []

    def run(self) -> None:
        workspace = self._access.workspace
        self._walk(workspace, None)
        if os.path.lexists(self._recorded.root / ".git"):
            self._note_repository(self._recorded.root)
        for common in {Path(common) for _, common in self.extent.repositories.values()}:
            if not common.is_relative_to(workspace):
                self._walk(common, self._new_unit(os.fsencode(common), is_git=True))

    def _walk(self, top: Path, unit: Unit | None) -> None:
        self._waiting.append(Folder(os.fsencode(top), top.lstat(), unit, []))
        while self._waiting:
            if time.monotonic() > self._deadline:
                raise TimeoutError
            folder = self._waiting.pop()
            if _name_counts.get(folder.stamp) == self._stored_counts[folder.path[self._root_length :]]:
                continue  # The snapshot has stored all that it holds.
            try:
                with _opened(folder) as handle:
                    self._visit(folder, handle, os.listdir(folder.path))
            except OSError as error:
                if not isinstance(error, PermissionError) and error.errno not in GONE:
                    raise
                self.extent.closed.append(os.fsdecode(folder.path))

    def _visit(self, folder: Folder, handle: int, names: list[bytes]) -> None:
        unit = folder.unit
        prefix = folder.path.rstrip(b"/") + b"/"
        in_root = prefix[self._root_length :]
        if unit and unit.is_git:
            self._visit_in_git(folder, unit, handle, names)
        elif not names and folder.beside:
            self._note_folder(folder.path, folder.status)
        elif in_root.rstrip(b"/") in self._with_recorded_files or not folder.beside:
            others = [name for name in names if in_root + name not in self._stored_by_snapshot]
            self._add(prefix, others, handle, None, names)
            if not others:
                _remember_count(folder, len(names))
        elif self._is_exempt(folder, names):
            self.extent.exempt.append(os.fsdecode(folder.path))
        elif unit is None and self._had_too_many(folder.path):
            return
        elif unit is None or len(unit.names) <= settings.ODA_SAFETY_FILES:
            self._add(prefix, names, handle, unit or self._new_unit(folder.path), names)

    def _visit_in_git(self, folder: Folder, unit: Unit, handle: int, names: list[bytes]) -> None:
        size_before = unit.size
        prefix = folder.path + b"/"
        self._add(prefix, [name for name in names if not PASSING_IN_GIT.search(prefix + name)], handle, unit, names)
        is_settled = folder.status.st_ctime < time.time() - RACY_SECONDS
        if len(names) > FULL_FOLDER and is_settled and LOOSE_OBJECTS.search(folder.path):
            self.extent.object_folders[os.fsdecode(folder.path)] = [folder.status.st_ctime, unit.size - size_before]

    def _carry_over_objects(self, path: bytes, status: os.stat_result, unit: Unit) -> bool:
        """Take the records of a folder of objects as they are, if it has not changed. Return whether that was done."""
        name = os.fsdecode(path)
        changed, size = self._earlier.object_folders.get(name, (0, 0))
        if changed != status.st_ctime:
            return False
        # A manifest's names are sorted, and "0" follows "/".
        start, end = (bisect_left(self._known_names, path + mark) for mark in (b"/", b"0"))
        records = self._known_records[start:end]
        if {record[DEPTH] for record in records} != {STORED}:
            return False
        self.entries.update(zip(self._known_names[start:end], records, strict=True))
        unit.names += self._known_names[start:end]
        unit.size += int(size)
        self.extent.object_folders[name] = [changed, size]
        return True

    def _add(self, prefix: bytes, names: list[bytes], handle: int, unit: Unit | None, beside: list[bytes]) -> None:
        """Look at some names in one folder. This loop is most of a warm pass's time."""
        lstat = os.lstat
        pack = STAMP.pack
        known = self._known
        entries = self.entries
        for name in names:
            try:
                now = lstat(name, dir_fd=handle)
            except FileNotFoundError:
                continue
            path = prefix + name
            stamp = pack(now.st_mode, now.st_size, now.st_mtime, now.st_ctime, now.st_ino)
            record = known.get(path)
            if record and not record.startswith(stamp):
                record = None
            is_plain_and_known = record and name != b".git" and path not in self._wanted
            if not is_plain_and_known and not self._is_file_to_copy(path, now, unit, beside):
                continue
            owner = unit or self._new_unit(path)
            owner.names.append(path)
            owner.size += now.st_size
            if now.st_size > LARGE_BYTES:
                owner.large[path] = now
            if record:
                entries[path] = record
            if record is None or record[DEPTH] != STORED:
                owner.pending[path] = now

    def _is_file_to_copy(self, path: bytes, status: os.stat_result, unit: Unit | None, beside: list[bytes]) -> bool:
        """Also notes a repository, and queues a folder."""
        if path.endswith(b"/.git") and not (unit and unit.is_git):
            self._note_repository(Path(os.fsdecode(path)).parent)
            unit = self._new_unit(path, is_git=True) if stat.S_ISDIR(status.st_mode) else unit
        if stat.S_ISDIR(status.st_mode):
            is_done = path in self._hidden or (unit and unit.is_git and self._carry_over_objects(path, status, unit))
            if not is_done and status.st_mode & OPEN_TO_ALL != OPEN_TO_ALL and not (unit and unit.is_git):
                self._note_folder(path, status)
            if not is_done:
                self._waiting.append(Folder(path, status, unit, beside))
            return False
        if self._wanted.get(path) is False:
            self.extent.exempt.append(os.fsdecode(path))
            return False
        is_file = stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)
        return is_file and not (b"/.oda-" in path and listing.is_staged_write(path))

    def _is_exempt(self, folder: Folder, inside: list[bytes]) -> bool:
        if folder.path in self._wanted:
            return not self._wanted[folder.path]
        if b".git" in inside:
            return False
        if rebuildable.is_marked_beside(os.path.basename(folder.path), folder.beside):
            return True
        # Any folder can be given such a marker, and that must not end its copies.
        return rebuildable.is_marked_inside(inside) and folder.path not in self._with_copies

    def _note_folder(self, path: bytes, status: os.stat_result) -> None:
        """Record a folder that the return of its files would not bring back as it is: an empty or a private one."""
        self.entries[path] = manifest.pack(State.of_folder(status.st_mode), Depth.HASHED, None)

    @cached_property
    def _with_copies(self) -> set[bytes]:
        return folders_above(self._known)

    def _had_too_many(self, path: bytes) -> bool:
        name = os.fsdecode(path)
        size, measured = self._earlier.too_many.get(name, (0, 0))
        if time.time() > measured + REMEASURE_SECONDS:
            return False
        self.extent.too_many[name] = [size, measured]
        return True

    def _new_unit(self, path: bytes, *, is_git: bool = False) -> Unit:
        self.units.append(Unit(path, is_git))
        return self.units[-1]

    def _note_repository(self, root: Path) -> None:
        """A `.git` that is no folder is followed only to a git folder that names this checkout in turn."""
        own = common = root / ".git"
        shared = layout.proven_common_folder(root)
        if shared and self._access.may_read(shared):
            own = layout.git_folder(root)
            common = shared
        self.extent.repositories[str(root)] = [str(own), str(common)]


def _remember_count(folder: Folder, count: int) -> None:
    if len(_name_counts) >= REMEMBERED_FOLDERS:
        _name_counts.clear()
    if folder.status.st_ctime < time.time() - RACY_SECONDS:
        _name_counts[folder.stamp] = count


@contextmanager
def _opened(folder: Folder) -> Iterator[int]:
    """Open a folder by its path, unless a link has since taken its place or that of one above it."""
    handle = os.open(folder.path, FOLDER_FLAGS)
    try:
        if os.fstat(handle).st_ino != folder.status.st_ino:
            raise PermissionError
        yield handle
    finally:
        os.close(handle)
