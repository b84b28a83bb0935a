"""Stats and reads the files of one snapshot."""

import errno
import logging
import os
import stat
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError

from review_app.recording.snapshots import manifest
from review_app.recording.snapshots.manifest import Depth, Entries
from review_app.repository import refs
from review_app.repository.listing import is_plain
from review_app.state import State
from review_app.storage import disk, store
from review_app.storage.files import FOLDER_FLAGS, open_folder

log = logging.getLogger(__name__)

# File systems keep coarse times, so a file this fresh could change again and keep its stamp.
RACY_SECONDS = 2
BATCH_FILES = 500
BATCH_BYTES = 8 * 1024 * 1024
GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


class SnapshotReader:
    def __init__(self, owner_id: int, root: Path, previous: Entries, deadline: float) -> None:
        self.owner_id = owner_id
        self.root = root
        self.previous = previous
        self.deadline = deadline
        self.entries = previous.copy()
        self.store_failed = False
        self._open: list[tuple[bytes, int]] = []
        self._unsaved: dict[bytes, tuple[bytes, State, bytes]] = {}
        self._unsaved_bytes = 0
        self._used: list[int] | None = None

    def close(self) -> None:
        while self._open:
            os.close(self._open.pop()[1])

    def stale_names(self) -> set[bytes]:
        """The known names whose stamp no longer matches. This loop is most of a warm snapshot's time."""
        stale = set()
        lstat = os.lstat
        stamp = manifest.STAMP.pack
        current = None
        handle = -1
        for name, record in self.previous.items():
            folder, _, leaf = name.rpartition(b"/")
            try:
                if folder != current:
                    current = None
                    handle = self._folder(folder)
                    current = folder
                now = lstat(leaf, dir_fd=handle)
            except TimeoutError:
                raise
            except OSError:
                stale.add(name)
                continue
            if not record.startswith(stamp(now.st_mode, now.st_size, now.st_mtime, now.st_ctime, now.st_ino)):
                stale.add(name)
        return stale

    def read(self, name: bytes) -> None:
        """Brings one name's entry up to date."""
        if not is_plain(name):
            return
        folder, _, leaf = name.rpartition(b"/")
        try:
            self._read(name, self._folder(folder), leaf)
        except OSError as error:
            if error.errno in GONE:
                self.entries.pop(name, None)
            elif error.errno != errno.EACCES:  # A folder that was closed to us has not lost its files.
                raise
        if len(self._unsaved) >= BATCH_FILES or self._unsaved_bytes >= BATCH_BYTES:
            self.flush()

    def flush(self) -> None:
        unsaved = self._unsaved
        self._unsaved = {}
        self._unsaved_bytes = 0
        try:
            store.keep(self.owner_id, {state.digest: content for _, state, content in unsaved.values()})
        except DatabaseError as error:
            if not self.store_failed:
                log.warning("workspace-changes: could not keep stored content: %s", error)
            self.store_failed = True
            self.entries |= {name: manifest.pack(state, Depth.HASHED, None) for name, (_, state, _) in unsaved.items()}
        else:
            self.entries |= {name: record for name, (record, _, _) in unsaved.items()}

    def _read(self, name: bytes, folder: int, leaf: bytes) -> None:
        settled_before = time.time() - RACY_SECONDS
        status = os.lstat(leaf, dir_fd=folder)
        if not stat.S_ISREG(status.st_mode) and not stat.S_ISLNK(status.st_mode):
            path = self.root / os.fsdecode(name)
            if stat.S_ISDIR(status.st_mode) and os.path.lexists(path / ".git"):
                self.entries[name] = manifest.pack(refs.nested_state(path), Depth.HASHED, None)
            else:
                self.entries.pop(name, None)
            return
        depth = self._depth(status, self.previous.get(name))
        state = State.unread(status)
        content = None
        if depth != Depth.UNREAD:
            with suppress(PermissionError):
                state, content = disk.read_in(folder, leaf, most=settings.ODA_COMPARE_BYTES)
        if not state.was_read:
            self.entries[name] = manifest.pack(state, Depth.UNREAD, status)
            return
        if content is None:
            depth = Depth.HASHED
        record = manifest.pack(state, depth, status if status.st_ctime < settled_before else None)
        if content is not None and depth == Depth.STORED and not self._already_stored(name, state):
            self._unsaved[name] = record, state, content
            self._unsaved_bytes += len(content)
        else:
            self.entries[name] = record

    def _already_stored(self, name: bytes, state: State) -> bool:
        old = self.previous.get(name)
        return old is not None and manifest.depth_of(old) == Depth.STORED and manifest.state_of(old).same_bytes(state)

    def _depth(self, status: os.stat_result, old: bytes | None) -> Depth:
        """Small files are stored and middling ones hashed, each kind until it has used up the workspace's allowance."""
        if self._used is None:
            self._used = manifest.bytes_by_depth(self.previous)
        old_state = manifest.state_of(old)
        if old:
            self._used[manifest.depth_of(old)] -= old_state.size
        # A file that went from hashed to unread, or back, would look changed when it is not.
        if status.st_size > settings.ODA_RESTORE_BYTES or old_state.digest == State.unread(status).digest:
            return Depth.UNREAD
        room = [settings.ODA_WORKSPACE_BYTES - used for used in self._used]
        if status.st_size <= min(settings.ODA_COMPARE_BYTES, room[Depth.STORED]):
            depth = Depth.STORED
        elif status.st_size <= room[Depth.HASHED] or (old and old_state.was_read):
            depth = Depth.HASHED
        else:
            depth = Depth.UNREAD
        self._used[depth] += status.st_size
        return depth

    def _folder(self, folder: bytes) -> int:
        """A handle reached without following links. Those of its parents stay open for the next call."""
        if time.monotonic() > self.deadline:
            raise TimeoutError
        if not self._open:
            with open_folder(self.root) as handle:
                self._open.append((b"", os.dup(handle)))
        wanted = folder + b"/" if folder else b""
        while not wanted.startswith(self._open[-1][0]):
            os.close(self._open.pop()[1])
        prefix, handle = self._open[-1]
        for part in wanted[len(prefix) :].split(b"/")[:-1]:
            prefix = prefix + part + b"/"
            handle = os.open(part, FOLDER_FLAGS, dir_fd=handle)
            self._open.append((prefix, handle))
        return handle
