"""Scans the folder after a command, and writes down each change as that command's or as someone else's."""

import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from review_app.access import Access
from review_app.models import ChangeSet, CommandRun, FileWrite, Manifest, SeenChange
from review_app.recording import attribution
from review_app.recording.attribution import Writes
from review_app.recording.snapshots import manifest, snapshot
from review_app.recording.snapshots.manifest import Entries
from review_app.recording.snapshotter import Snapshotter
from review_app.repository.ignoring import folders_above
from review_app.state import Changes, State, path_key
from review_app.storage import store

# Some file systems keep times in steps of up to two seconds.
COARSE_SECONDS = 2


class Scan:
    """One scan, inside the change set's recording lock and `store.holding`. `take` does it."""

    def __init__(self, change_set: ChangeSet, access: Access) -> None:
        self._change_set = change_set
        self._access = access
        self._began = timezone.now()
        self._commands = list(unscanned_commands(change_set).order_by("-started"))
        self._own_writes = attribution.by_path(FileWrite.objects.filter(change_set=change_set))
        self._recent_writes = attribution.writes_since(change_set.scanned or change_set.created)
        self._changes: Changes = {}
        self._safety_changes: Changes = {}
        self._covered: set[Path] = set()
        """The written paths that the snapshots can speak for."""
        self._known_folders: set[bytes] | None = None
        self._earlier_entries: Entries = {}

    def take(self) -> list[SeenChange]:
        change_set = self._change_set
        if change_set.latest_id:
            self._compare_snapshots()
        self._compare_files_of_steps()
        rows = [
            *self._rows(self._changes, is_safety_copy=False),
            *self._rows(self._safety_changes, is_safety_copy=True),
        ]
        ended = [command.pk for command in self._commands if command.ended]
        change_set.scanned = self._began
        with transaction.atomic():
            for batch in store.batches(rows):
                SeenChange.objects.bulk_create(batch)
            CommandRun.objects.filter(pk__in=ended).update(scanned=True)
            change_set.save(update_fields=["latest", "safety", "scanned"])
        return rows

    def _compare_snapshots(self) -> None:
        change_set = self._change_set
        snapshots = snapshotter_of(change_set, self._access, with_safety=True)
        latest = load_manifest(change_set.latest_id)
        now = snapshots.recorded_files(latest, keep=latest)
        written = self._recent_writes.keys() | self._own_writes.keys()
        changes, at_last_scan = snapshot.differences(latest, now, written)
        self._covered = set(at_last_scan)
        self._earlier_entries = now.previous
        # A command may have taken a step's write back, which leaves the two snapshots alike.
        unchanged = {path: (state, state) for path, state in at_last_scan.items()}
        self._changes = self._after_recent_writes(unchanged | changes)

        last_copies = manifest.load(change_set.safety_id)
        copies = snapshots.safety_copies(last_copies)
        if last_copies:
            differing, _ = snapshot.differences(last_copies, copies)
            overwritten = {path: states for path, states in differing.items() if self._needs_its_copy(path, states)}
            self._safety_changes = self._after_recent_writes(overwritten)
        change_set.latest = now.manifest
        change_set.safety = copies.manifest

    def _needs_its_copy(self, path: Path, states: tuple[State, State]) -> bool:
        return states[0].exists and path not in self._own_writes and path not in self._changes

    def _after_recent_writes(self, changes: Changes) -> Changes:
        """Starts each change from what Oda itself last wrote there, and drops those that its writes explain."""
        left = {}
        for path, (before, after) in changes.items():
            writes = self._recent_writes.get(path, [])
            if writes and path not in self._own_writes and attribution.explains(writes, before, after):
                continue
            if writes:
                before = writes[-1].after
            if not before.same(after) and self._access.may_read(path):
                left[path] = before, after
        return left

    def _compare_files_of_steps(self) -> None:
        """A file that a step wrote is read even if it is ignored, or outside every repository."""
        paths = self._own_writes.keys() - self._covered
        last_seen = {row.path: row for row in _seen_at(self._change_set, paths)}
        for path in paths:
            last_write = _newest_write(path, self._own_writes, self._recent_writes)
            before = last_write.after
            if path in last_seen and last_seen[path].created > last_write.created:
                before = last_seen[path].after
            after = attribution.on_disk(self._change_set, self._access, path, otherwise=before)
            if not before.same(after):
                self._changes[path] = before, after

    def _rows(self, changes: Changes, *, is_safety_copy: bool) -> Iterator[SeenChange]:
        for path in sorted(changes, key=os.fsencode):
            before, after = changes[path]
            yield SeenChange(
                change_set=self._change_set,
                command=command_that_changed(path, self._commands),
                path=path,
                key=path_key(path),
                before=before,
                after=after,
                new_folders=0 if before.exists else self._count_new_folders(path),
                is_safety_copy=is_safety_copy,
                created=self._began,
            )

    def _count_new_folders(self, path: Path) -> int:
        """Snapshots do not hold empty folders, so one that was empty before counts as new, as it does for git."""
        root = self._change_set.root
        if root is None or not self._change_set.latest_id or not path.is_relative_to(root):
            return 0
        if self._known_folders is None:
            self._known_folders = folders_above(self._earlier_entries)
        count = 0
        folder = os.path.dirname(os.fsencode(path.relative_to(root)))
        while folder not in self._known_folders:
            self._known_folders.add(folder)
            folder = os.path.dirname(folder)
            count += 1
        return count


def unscanned_commands(change_set: ChangeSet) -> QuerySet[CommandRun]:
    """Of the whole chat, since a helper's command may run on from one turn into the next."""
    return CommandRun.objects.filter(change_set__chat_key=change_set.chat_key, scanned=False)


def snapshotter_of(change_set: ChangeSet, access: Access, *, with_safety: bool = False) -> Snapshotter:
    assert change_set.root
    return Snapshotter(change_set.owner_id, change_set.root, access, not change_set.is_plain_folder, with_safety)


def load_manifest(manifest_id: int | None) -> Manifest:
    found = manifest.load(manifest_id)
    if found is None:
        raise LookupError("the record of the turn's start is gone")
    return found


def _seen_at(change_set: ChangeSet, paths: set[Path]) -> Iterator[SeenChange]:
    for keys in store.batches([path_key(path) for path in paths]):
        yield from SeenChange.objects.filter(change_set=change_set, key__in=keys)


def _newest_write(path: Path, *writes: Writes) -> FileWrite:
    return max((some[path][-1] for some in writes if path in some), key=lambda write: write.pk)


def command_that_changed(path: Path, commands: Sequence[CommandRun]) -> CommandRun | None:
    """The system stamps each change with its time, and no program can set that stamp."""
    if not commands:
        return None
    changed = _last_changed(path)
    slack = COARSE_SECONDS if changed.is_integer() else 0
    for command in commands:
        if _ran_at(command, changed, slack):
            return command
    return None


def _ran_at(command: CommandRun, moment: float, slack: float) -> bool:
    ended: datetime = command.ended or timezone.now()
    return command.started.timestamp() - slack <= moment <= ended.timestamp()


def _last_changed(path: Path) -> float:
    """For a file that is gone, when the nearest folder above it last changed."""
    for place in (path, *path.parents):
        try:
            return place.lstat().st_ctime
        except OSError:
            continue
    return 0.0


def adopt_changes(run: CommandRun) -> None:
    """Those that happened while it ran, and were taken for someone else's."""
    unowned = SeenChange.objects.filter(change_set=run.change_set, command=None, created__gte=run.started)
    own = [change.pk for change in unowned.only("path") if command_that_changed(change.path, [run])]
    for batch in store.batches(own):
        SeenChange.objects.filter(pk__in=batch).update(command=run)


def count_as_edit(run: CommandRun, path: Path) -> list[CommandRun]:
    """The step has named this file, so its change counts as a file step's. Someone else's stays theirs.

    Returns the other runs that the change was taken from.
    """
    since_it_began = SeenChange.objects.filter(change_set=run.change_set, key=path_key(path), created__gte=run.started)
    changes = since_it_began.filter(is_edit=False).exclude(command=None)
    # A step that ran just before it may have been given the change.
    own = changes.filter(command=run) or changes.reverse()[:1]
    SeenChange.objects.filter(pk__in=[change.pk for change in own]).update(command=run, is_edit=True)
    return [change.command for change in own if change.command and change.command != run]
