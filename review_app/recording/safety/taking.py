"""Brings a checkout's safety copies up to date, and saves their manifest."""

import time
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.models import Manifest
from review_app.recording.safety import git_folders
from review_app.recording.safety.copying import Copier
from review_app.recording.safety.extent import Extent, key_of
from review_app.recording.safety.walk import Walk
from review_app.recording.snapshots import manifest
from review_app.recording.snapshots.manifest import Entries
from review_app.recording.snapshots.snapshot import Progress, Snapshot
from review_app.repository import layout
from review_app.storage.locks import copies_lock


@dataclass(frozen=True)
class Copies:
    """A safety manifest, beside the one that it followed."""

    manifest: Manifest
    entries: Entries
    extent: Extent
    previous: Entries
    previous_extent: Extent
    is_unchanged: bool


def take(
    owner_id: int, access: Access, recorded: Snapshot, last: Manifest | None = None, progress: Progress | None = None
) -> Copies:
    """Copy what `recorded` has not stored, going on from `last` or else the newest. Call it inside `store.holding`."""
    key = key_of(access.workspace)
    with copies_lock(key):
        last = last or manifest.newest(owner_id, key)
        previous = manifest.entries_of(last) if last else {}
        earlier = Extent.of(last)
        known = previous or _of_main_checkout(owner_id, recorded.root)
        walk = Walk(access, recorded, known, earlier, time.monotonic() + settings.ODA_SNAPSHOT_SECONDS)
        walk.run()
        Copier(owner_id, access.workspace, walk, progress).run()
        git_folders.add_state(owner_id, access, walk, previous, earlier)
        is_unchanged = walk.entries == previous
        if last is None or not is_unchanged or walk.extent != earlier:
            last = manifest.save(owner_id, key, walk.entries, None, walk.extent.stored())
    return Copies(last, walk.entries, walk.extent, previous, earlier, is_unchanged)


def _of_main_checkout(owner_id: int, root: Path) -> Entries:
    """A new worktree shares its git folder with the workspace, whose manifest spares it hashing every object."""
    main = layout.common_folder(root).parent
    found = manifest.newest(owner_id, key_of(main)) if main != root else None
    return manifest.entries_of(found) if found else {}
