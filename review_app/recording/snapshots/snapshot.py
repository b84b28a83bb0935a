"""Takes a snapshot, and says what differs between two."""

import os
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from django.conf import settings

from review_app.models import Manifest
from review_app.recording.snapshots import manifest
from review_app.recording.snapshots.manifest import Entries, state_of
from review_app.recording.snapshots.reader import SnapshotReader
from review_app.repository import ignoring, listing
from review_app.repository.ignoring import IgnoreRules
from review_app.state import ABSENT, DISSOLVED, Changes, State

Progress = Callable[[int, int], None]
PROGRESS_EVERY = 250


class PendingNames(Protocol):
    def result(self) -> tuple[set[bytes], IgnoreRules]: ...


NamesOnTheirWay = AbstractContextManager[PendingNames]


@dataclass(frozen=True)
class Area:
    """The files that one line of snapshots covers."""

    root: Path
    key: str
    """Names that line among an owner's manifests."""
    list_names: Callable[[float], NamesOnTheirWay]
    """Takes a deadline."""


@dataclass(frozen=True)
class Snapshot:
    root: Path
    manifest: Manifest
    entries: Entries
    previous_manifest: Manifest | None
    previous: Entries
    deadline: float


def take(
    owner_id: int, area: Area, last: Manifest | None, *, keep: Manifest | None = None, progress: Progress | None = None
) -> Snapshot:
    """Reads what changed since `last`, inside `store.holding`. On TimeoutError, what was read is kept for next time.

    Every name in `keep` is looked at again, even if it is ignored by now.
    """
    deadline = time.monotonic() + settings.ODA_SNAPSHOT_SECONDS
    previous = manifest.entries_of(last) if last else {}
    saved = last
    with closing(SnapshotReader(owner_id, area.root, previous, deadline)) as reader:
        with area.list_names(deadline) as pending:
            stale = reader.stale_names()
            names, rules = pending.result()
        if keep:
            names.update(previous if keep == last else manifest.entries_of(keep))
        for name in previous.keys() - names:
            del reader.entries[name]
            stale.discard(name)
        unread = sorted(stale | names.difference(previous))
        try:
            _read_all(reader, unread, progress)
        finally:
            reader.flush()
            if saved is None or reader.entries != previous or rules != saved.ignore_rules:
                saved = manifest.save(owner_id, area.key, reader.entries, rules)
    return Snapshot(area.root, saved, reader.entries, last, previous, deadline)


def _read_all(reader: SnapshotReader, names: list[bytes], progress: Progress | None) -> None:
    for done, name in enumerate(names):
        if progress and done % PROGRESS_EVERY == 0:
            progress(done, len(names))
        reader.read(name)
    if progress:
        progress(len(names), len(names))


def differences(start: Manifest, end: Snapshot, asked: Collection[Path] = ()) -> tuple[Changes, dict[Path, State]]:
    """What changed since `start`, and how each path in `asked` stood then, where `start` can tell."""
    old = end.previous if start == end.previous_manifest else manifest.entries_of(start)
    changed_names: set[bytes] = set()
    if end.manifest != start:
        changed_names = {name for name, _ in old.items() ^ end.entries.items()}
    asked_names = {path: os.fsencode(path.relative_to(end.root)) for path in asked if path.is_relative_to(end.root)}
    new_names = changed_names.union(asked_names.values()).difference(old)
    unknown = _beyond_start(start, old, end, new_names)

    changes = {}
    for name in changed_names - unknown:
        path = end.root / os.fsdecode(name)
        before = state_of(old.get(name))
        after = state_of(end.entries.get(name))
        if before.is_repository and not after.exists and path.is_dir():
            after = DISSOLVED
        if before != after:
            changes[path] = before, after
    at_start = {path: state_of(old.get(name)) for path, name in asked_names.items() if name not in unknown}
    return changes, at_start


def ignored_among(start: Manifest, end: Snapshot, paths: Collection[Path]) -> set[Path]:
    """Returns those of the paths that git ignored at either snapshot."""
    by_name = {os.fsencode(path.relative_to(end.root)): path for path in paths if end.root in path.parents}
    if not by_name:
        return set()
    old = end.previous if start == end.previous_manifest else manifest.entries_of(start)
    # What the start held was not ignored then, and is still read at the end.
    names = [name for name in by_name if name not in old and listing.is_plain(name)]
    ignored = ignoring.ignored(start.ignore_rules, names, end.deadline)
    if end.manifest.ignore_rules != start.ignore_rules:
        ignored |= ignoring.ignored(end.manifest.ignore_rules, names, end.deadline)
    return {by_name[name] for name in ignored}


def _beyond_start(start: Manifest, old: Entries, end: Snapshot, names: set[bytes]) -> set[bytes]:
    """Those that the start snapshot would not have seen, so that their absence from it proves nothing."""
    unseen = {name for name in names if not listing.is_plain(name) or _in_nested_repository(old, name)}
    to_judge = {_as_git_judges(name, end.entries) for name in names - unseen}
    ignored = ignoring.ignored(start.ignore_rules, to_judge, end.deadline)
    return unseen | {name.rstrip(b"/") for name in ignored}


def _as_git_judges(name: bytes, entries: Entries) -> bytes:
    is_folder = state_of(entries.get(name)).is_repository
    return name + b"/" if is_folder else name


def _in_nested_repository(entries: Entries, name: bytes) -> bool:
    while name := os.path.dirname(name):
        state = state_of(entries.get(name))
        if state != ABSENT:
            return state.is_repository
    return False
