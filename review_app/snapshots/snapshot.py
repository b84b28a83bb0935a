"""Takes a snapshot, and says what differs between two."""

import os
import time
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.card import Changes
from review_app.models import Manifest
from review_app.snapshots import listing, manifest
from review_app.snapshots.manifest import Entries, state_of
from review_app.snapshots.reader import Reader
from review_app.state import ABSENT, State

Progress = Callable[[int, int], None]
PROGRESS_EVERY = 250


@dataclass(frozen=True)
class Snapshot:
    root: Path
    manifest: Manifest
    entries: Entries
    previous: Entries
    deadline: float


def take(
    owner_id: int,
    root: Path,
    access: Access,
    last: Manifest | None,
    *,
    keep_known: bool = False,
    progress: Progress | None = None,
) -> Snapshot:
    """Reads what changed since `last`, inside `store.holding`. On TimeoutError, what was read is kept for next time.

    With `keep_known`, every name in `last` is looked at again, even if it is ignored by now.
    """
    deadline = time.monotonic() + settings.ODA_SNAPSHOT_SECONDS
    previous = manifest.entries_of(last) if last else {}
    with closing(Reader(owner_id, root, previous, deadline)) as reader:
        with listing.start_listing(root, access, deadline) as pending:
            stale = reader.stale_names()
            names, rules = pending.result()
        if not keep_known:
            for name in previous.keys() - names:
                del reader.entries[name]
                stale.discard(name)
        unread = sorted(stale | names.difference(previous))
        try:
            for done, name in enumerate(unread):
                if progress and done % PROGRESS_EVERY == 0:
                    progress(done, len(unread))
                reader.read(name)
        finally:
            reader.flush()
            if last is None or reader.entries != previous or rules != last.ignore_rules:
                last = manifest.save(owner_id, root, reader.entries, rules)
    if progress:
        progress(len(unread), len(unread))
    return Snapshot(root, last, reader.entries, previous, deadline)


def differences(start: Manifest, end: Snapshot, written: Collection[Path]) -> tuple[Changes, dict[Path, State]]:
    """What changed since `start`, and how each path in `written` stood then, where `start` can tell."""
    old, new = end.previous, end.entries
    names = set() if end.manifest is start else {name for name, _ in old.items() ^ new.items()}
    inside = {path: os.fsencode(path.relative_to(end.root)) for path in written if path.is_relative_to(end.root)}
    unknown = _beyond_start(start, end, (names | set(inside.values())).difference(old))
    changes = {end.root / os.fsdecode(n): (state_of(old.get(n)), state_of(new.get(n))) for n in names - unknown}
    return changes, {path: state_of(old.get(name)) for path, name in inside.items() if name not in unknown}


def _beyond_start(start: Manifest, end: Snapshot, names: set[bytes]) -> set[bytes]:
    """Those that the start snapshot would not have seen, so that their absence from it proves nothing."""
    unseen = {name for name in names if not listing.is_plain(name) or _in_nested_repository(end.previous, name)}
    asked = {name + b"/" * state_of(end.entries.get(name)).is_repository for name in names - unseen}
    return unseen | {name.rstrip(b"/") for name in listing.ignored(start.ignore_rules, asked, end.deadline)}


def _in_nested_repository(entries: Entries, name: bytes) -> bool:
    while name := os.path.dirname(name):
        if (state := state_of(entries.get(name))) != ABSENT:
            return state.is_repository
    return False
