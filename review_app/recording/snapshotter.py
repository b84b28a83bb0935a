"""Takes the snapshots of the files that one checkout's cards cover."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from review_app.access import Access
from review_app.models import Manifest
from review_app.recording.snapshots import manifest, snapshot
from review_app.recording.snapshots.snapshot import Area, Progress, Snapshot
from review_app.recording.snapshots.walking import Walk
from review_app.repository import listing
from review_app.repository.running import GitFailed
from review_app.state import path_key


class FolderMissing(Exception):
    """It was moved or removed, which must not pass for the deletion of each of its files."""


@dataclass
class Snapshotter:
    owner_id: int
    root: Path
    access: Access
    is_repository: bool

    def recorded_files(
        self, last: Manifest | None = None, *, keep: Manifest | None = None, progress: Progress | None = None
    ) -> Snapshot:
        """Snapshot the files that cards cover, going on from `last` or else from the newest snapshot."""
        self._require_folder()
        area = Area(self.root, path_key(self.root), self._list)
        last = last or manifest.newest(self.owner_id, area.key)
        try:
            taken = snapshot.take(self.owner_id, area, last, keep=keep, progress=progress)
        except GitFailed:
            if keep is None:
                raise
            # A command may have damaged the index. `keep` has the names that it held.
            area = replace(area, list_names=partial(self._list, with_index=False))
            taken = snapshot.take(self.owner_id, area, last, keep=keep, progress=progress)
        self._require_folder()
        return taken

    def _list(self, deadline: float, *, with_index: bool = True) -> snapshot.NamesOnTheirWay:
        if self.is_repository:
            return listing.start_listing(self.root, self.access, deadline, with_index=with_index)
        return nullcontext(Walk(self.root, self.access, deadline))

    def _require_folder(self) -> None:
        if not self.access.workspace.is_dir():
            raise FolderMissing
