"""Takes the snapshots of one checkout: of the files that its cards cover, and of those that get safety copies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from review_app.access import Access
from review_app.models import Manifest
from review_app.recording.snapshots import manifest, safety, snapshot
from review_app.recording.snapshots.snapshot import Area, Progress, Snapshot
from review_app.recording.snapshots.walking import Walk
from review_app.repository import listing
from review_app.state import path_key


class FolderMissing(Exception):
    """It was moved or removed, which must not pass for the deletion of each of its files."""


@dataclass
class Snapshotter:
    owner_id: int
    root: Path
    access: Access
    is_repository: bool
    with_safety: bool = False
    """Whether it can take safety copies."""
    _repositories: list[Path] = field(default_factory=list)
    _ignored: list[Path] = field(default_factory=list)
    _recorded: Snapshot | None = None

    def recorded_files(
        self, last: Manifest | None = None, *, keep: Manifest | None = None, progress: Progress | None = None
    ) -> Snapshot:
        """Snapshot the files that cards cover, going on from `last` or else from the newest snapshot."""
        self._require_folder()
        area = Area(self.root, path_key(self.root), self._list_recorded)
        last = last or manifest.newest(self.owner_id, area.key)
        self._recorded = snapshot.take(self.owner_id, area, last, keep=keep, progress=progress)
        self._require_folder()
        return self._recorded

    def safety_copies(self, last: Manifest | None = None) -> Snapshot:
        """Take safety copies, once `recorded_files` has found the repositories. Those in `last` are checked too."""
        area = Area(self.root, safety_key(self.root), self._list_safety)
        return snapshot.take(self.owner_id, area, last or manifest.newest(self.owner_id, area.key), keep=last)

    def _list_recorded(self, deadline: float) -> snapshot.NamesOnTheirWay:
        if self.is_repository and self.with_safety:
            return self._list_with_ignored(deadline)
        if self.is_repository:
            return listing.start_listing(self.root, self.access, deadline)
        return nullcontext(Walk(self.root, self.access, deadline, self._repositories))

    @contextmanager
    def _list_with_ignored(self, deadline: float) -> Iterator[listing.Listing]:
        """Both listings share one copy of the index, and run while the known files are being looked at."""
        with (
            listing.start_listing(self.root, self.access, deadline) as pending,
            pending.copy.git.in_background(*pending.copy.ls_files, *safety.ONLY_IGNORED) as running,
        ):
            yield pending
            self._ignored = safety.paths_in(running.output(), self.root)

    def _list_safety(self, deadline: float) -> snapshot.NamesOnTheirWay:
        assert self._recorded
        assert self.with_safety
        nested = [self.root / os.fsdecode(name) for name in manifest.repositories_in(self._recorded.entries)]
        return nullcontext(
            safety.SafetyListing(self.root, self._repositories, nested, self._ignored, self.access, deadline)
        )

    def _require_folder(self) -> None:
        if not self.access.workspace.is_dir():
            raise FolderMissing


def safety_key(root: Path) -> str:
    """No recorded folder has this key, since none lies inside a git folder."""
    return path_key(root / ".git" / "safety")


def drop_superseded(owner_id: int, root: Path) -> None:
    manifest.drop_superseded(owner_id, [path_key(root), safety_key(root)])
