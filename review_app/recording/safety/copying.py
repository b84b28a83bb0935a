"""Makes the copies that a walk found missing, as far as the budget, the disk and the time allow."""

import logging
import os
import re
import stat
import time
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError

from review_app.models import SafetyCopy
from review_app.recording.safety import budget
from review_app.recording.safety.budget import Amount
from review_app.recording.safety.extent import key_of
from review_app.recording.safety.walk import LARGE_BYTES, Unit, Walk
from review_app.recording.snapshots import manifest
from review_app.recording.snapshots.manifest import Depth
from review_app.recording.snapshots.reader import RACY_SECONDS
from review_app.recording.snapshots.snapshot import Progress
from review_app.state import State
from review_app.storage import copies, disk, store

log = logging.getLogger(__name__)

# Git never changes these. Small ones are copied all the same, since a link shares any damage that is done in place.
GIT_OBJECT = re.compile(rb"/objects/(pack/pack-[^/]+|[0-9a-f]{2}/[0-9a-f/]+)$")
# A folder that does not fit is still listed after each command, unless it has more files than this.
LISTED_FILES = 10_000
BATCH_FILES = 200
PROGRESS_SECONDS = 0.2
# The kernel's clock for files moves in steps of up to 10 ms.
FINE_RACY_SECONDS = 0.05


class Copier:
    """Brings the walk's entries and extent up to date, inside `store.holding`."""

    def __init__(self, owner_id: int, workspace: Path, walk: Walk, progress: Progress | None) -> None:
        self._owner_id = owner_id
        self._workspace = workspace
        self._entries = walk.entries
        self._extent = walk.extent
        self._progress = progress
        self._device = settings.ODA_DATA_DIR.stat().st_dev
        self._units = sorted(walk.units, key=lambda unit: (not unit.is_git, self._amount_of(unit)))
        self._done = 0
        self._total = 0
        self._reported_at = time.monotonic()

    def run(self) -> None:
        uncopied = {os.fsencode(name): int(size) for name, (size, _) in self._extent.too_many.items()}
        fitting = []
        room = budget.whole()
        for unit in self._units:
            amount = self._amount_of(unit)
            if room.covers(amount):
                room = room.less(amount)
                fitting.append(unit)
            else:
                self._leave_out(unit)
                uncopied[unit.path] = unit.size
        unfinished = [unit for unit in fitting if unit.pending]
        if unfinished:
            self._copy(unfinished)
        for unit in unfinished:
            uncopied |= self._still_uncopied(unit)
        self._extent.uncopied = budget.as_few_paths(uncopied, self._workspace)

    def _amount_of(self, unit: Unit) -> Amount:
        spared = sum(status.st_size - self._room_for(name, status) for name, status in unit.large.items())
        return Amount(unit.size - spared, len(unit.names))

    def _room_for(self, name: bytes, status: os.stat_result) -> int:
        if self._may_link(name, status):
            return 0
        # Holes take no room, but they take as long to hash as other bytes do.
        return status.st_size if status.st_size > settings.ODA_SAFETY_BYTES else copies.size_on_disk(status)

    def _may_link(self, name: bytes, status: os.stat_result) -> bool:
        return status.st_size > LARGE_BYTES and status.st_dev == self._device and bool(GIT_OBJECT.search(name))

    def _leave_out(self, unit: Unit) -> None:
        """Let go of the unit's copies, so that they can make way."""
        if len(unit.names) > min(LISTED_FILES, settings.ODA_SAFETY_FILES) and not unit.is_git:
            self._extent.too_many[os.fsdecode(unit.path)] = [unit.size, time.time()]
            for name in unit.names:
                self._entries.pop(name, None)
            return
        self._note_unread(unit)
        for name in unit.names:
            if manifest.depth_of(self._entries[name]) == Depth.STORED:
                self._entries[name] = manifest.with_depth(self._entries[name], Depth.HASHED)

    def _note_unread(self, unit: Unit) -> None:
        for name, status in unit.pending.items():
            if name not in self._entries:
                self._entries[name] = manifest.pack(State.unread(status), Depth.UNREAD, status)

    def _still_uncopied(self, unit: Unit) -> dict[bytes, int]:
        """Name the unit, unless all that it lacks are files that cannot be read."""
        self._note_unread(unit)
        missing = [name for name in unit.pending if manifest.depth_of(self._entries[name]) != Depth.STORED]
        if any(os.access(name, os.R_OK) for name in missing):
            return {unit.path: unit.size}
        return {name: unit.pending[name].st_size for name in missing if os.path.lexists(name)}

    def _copy(self, units: list[Unit]) -> None:
        """Hash first, since a file that was only moved or touched needs no room."""
        self._total = 2 * sum(len(unit.pending) for unit in units)
        seconds = settings.ODA_SNAPSHOT_SECONDS / 2
        try:
            hashed = self._hash_all(units, time.monotonic() + seconds)
            stored = copies.pin(self._owner_id, {state.digest for state in hashed.values()})
            needs = [self._need_of(unit, hashed, stored) for unit in units]
            wanted = Amount(sum(need.size for need in needs), sum(need.files for need in needs))
            room = budget.make_room(self._owner_id, self._workspace, wanted) if wanted.files else wanted
            names = []
            for unit, need in zip(units, needs, strict=True):
                if not need.files or room.covers(need):
                    room = room.less(need)
                    names += [(name, status) for name, status in unit.pending.items() if name in hashed]
            self._copy_all(names, stored, time.monotonic() + seconds)
        except (OSError, DatabaseError) as error:
            log.warning("workspace-changes: could not make safety copies of %s: %s", self._workspace, error)

    def _hash_all(self, units: list[Unit], deadline: float) -> dict[bytes, State]:
        hashed = {}
        for unit in units:
            for name, status in unit.pending.items():
                state = manifest.state_of(self._entries.get(name))
                if not (state.exists and state.was_read) and self._has_time(deadline):
                    state = self._hash(name, status)
                if state.exists and state.was_read:
                    hashed[name] = state
        return hashed

    def _hash(self, name: bytes, status: os.stat_result) -> State:
        racy_seconds = RACY_SECONDS if status.st_ctime.is_integer() else FINE_RACY_SECONDS
        is_racy = status.st_ctime > time.time() - racy_seconds
        try:
            state = disk.state_of(Path(os.fsdecode(name)))
        except PermissionError:
            return State.unread(status)
        if state.exists:
            record = manifest.pack(state, Depth.HASHED, status)
            self._entries[name] = manifest.without_inode(record) if is_racy else record
        return state

    def _need_of(self, unit: Unit, hashed: dict[bytes, State], stored: set[str]) -> Amount:
        sizes = {}
        for name, status in unit.pending.items():
            if name in hashed and hashed[name].digest not in stored:
                sizes[hashed[name].digest] = self._room_for(name, status)
        return Amount(sum(sizes.values()), len(sizes))

    def _copy_all(self, files: list[tuple[bytes, os.stat_result]], stored: set[str], deadline: float) -> None:
        for batch in store.batches(files, BATCH_FILES):
            made: dict[str, SafetyCopy] = {}
            try:
                for name, status in batch:
                    digest = manifest.state_of(self._entries[name]).digest
                    if digest not in stored and digest not in made and self._has_time(deadline):
                        self._copy_one(name, status, made, stored)
            finally:
                copies.save(list(made.values()))
                stored.update(made)
                for name, _ in batch:
                    if manifest.state_of(self._entries[name]).digest in stored:
                        self._entries[name] = manifest.with_depth(self._entries[name], Depth.STORED)

    def _copy_one(self, name: bytes, status: os.stat_result, made: dict[str, SafetyCopy], stored: set[str]) -> None:
        path = Path(os.fsdecode(name))
        state = manifest.state_of(self._entries[name])
        if stat.S_ISLNK(status.st_mode):
            now, target = disk.read_file(path, most=0)
            if now.is_link and target:
                store.keep(self._owner_id, {now.digest: target})
                stored.add(now.digest)
            return
        try:
            copy = copies.make(self._owner_id, path, state.digest, may_link=self._may_link(name, status))
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return
        if not copy.is_link and not _is_as_recorded(name, self._entries[name]):
            # It may have changed since it was hashed, so the copy itself says what was kept.
            kept = copies.state_of(copy)._replace(mode=state.mode)
            copy.digest = kept.digest
            self._entries[name] = manifest.without_inode(manifest.pack(kept, Depth.HASHED, status))
        copy.checkout_key = key_of(self._workspace)
        if made.setdefault(copy.digest, copy) is not copy:
            copies.discard([copy.name])

    def _has_time(self, deadline: float) -> bool:
        """Also counts a file towards the progress."""
        self._done += 1
        now = time.monotonic()
        if self._progress and now > self._reported_at + PROGRESS_SECONDS:
            self._reported_at = now
            self._progress(self._done // 2, self._total // 2)
        if now > deadline:
            self._extent.is_cut_short = True
            return False
        return True


def _is_as_recorded(name: bytes, record: bytes) -> bool:
    try:
        return record.startswith(manifest.stamp_of(os.lstat(name)))
    except OSError:
        return False
