"""The files that an apply or a merge would write, and what the person may choose about them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from review_app.access import Access, Denied
from review_app.diffs.ranges import FileDiff
from review_app.errors import FileRefusal, Refusal
from review_app.git.merging import Conflict, FileContent, merge
from review_app.models import Consent, Restore, RestoredFile
from review_app.recording import card
from review_app.restoring import restore as restoring
from review_app.restoring.file_plan import current_in_memory
from review_app.state import ABSENT, digest, path_key
from review_app.storage import disk, store
from review_app.storage.files import display

MOST_BYTES = 256 * 1024 * 1024
KEPT_YOURS = "you chose to keep yours"


class Winner(StrEnum):
    FOLDER = "folder"
    WORKTREE = "worktree"


@dataclass(frozen=True)
class CheckoutFiles:
    root: Path
    access: Access

    def read(self, name: Path) -> FileContent:
        try:
            state, content = current_in_memory(self.access, self.root / name)
        except Refusal as refusal:
            raise FileRefusal("apply", self.shown(name), str(refusal)) from refusal
        return FileContent(state.mode, content)

    def shown(self, name: Path) -> str:
        return display(self.access.workspace, self.root / name)


@dataclass
class ApplyItem:
    name: Path
    """From the top of the repository."""
    shown: str
    in_folder: FileContent
    in_worktree: FileContent
    result: FileContent
    conflict: Conflict | None = None
    is_ticked: bool | None = None
    """None where the person has no choice."""
    remark: str = ""
    """Why they have one."""

    @property
    def key(self) -> str:
        return path_key(self.name)

    @property
    def action(self) -> str:
        """Empty if the folder's file stays as it is."""
        if self.conflict or self.result.state.same(self.in_folder.state):
            return ""
        if not self.result.state.exists:
            return "deleted"
        if not self.in_folder.state.exists:
            return "created"
        return "changed"

    def take(self, merged: FileContent | Conflict) -> None:
        self.conflict = merged if isinstance(merged, Conflict) else None
        self.result = self.in_folder if isinstance(merged, Conflict) else merged

    def take_worktrees(self) -> None:
        # As if the folder's file had never changed, which leaves it its permissions.
        self.take(merge(self.in_folder, self.in_folder, self.in_worktree))


@dataclass
class ApplyPlan:
    folder: CheckoutFiles
    worktree: CheckoutFiles
    items: list[ApplyItem] = field(default_factory=list)
    left_out: dict[Path, str] = field(default_factory=dict)
    """Names, each with its reason."""
    renamed_in_folder: dict[Path, Path] = field(default_factory=dict)
    """The worktree's name for each file that the folder has under another."""
    _bytes: int = 0

    def add(self, name: Path, base: FileContent, in_folder: FileContent, in_worktree: FileContent) -> ApplyItem:
        """Add a file, with its two sides merged."""
        self._bytes += len(in_folder.content) + len(in_worktree.content)
        if self._bytes > MOST_BYTES:
            raise Refusal(f"These files hold over {MOST_BYTES // 2**20} MiB. Commit them, and merge in a terminal.")
        item = ApplyItem(name, self.folder.shown(name), in_folder, in_worktree, in_folder)
        item.take(merge(base, in_folder, in_worktree))
        self.items.append(item)
        return item

    def name_in_worktree(self, item: ApplyItem) -> Path:
        return self.renamed_in_folder.get(item.name, item.name)

    @property
    def left_out_shown(self) -> list[tuple[str, str]]:
        return [(self.folder.shown(name), reason) for name, reason in self.left_out.items()]

    @property
    def offered(self) -> list[ApplyItem]:
        """Those that would be written if they were all ticked."""
        return [item for item in self.items if item.action]

    @property
    def writes(self) -> list[ApplyItem]:
        return [item for item in self.offered if item.is_ticked is not False]

    @property
    def conflicts(self) -> list[ApplyItem]:
        return [item for item in self.items if item.conflict]

    @property
    def fingerprint(self) -> str:
        """Stands for all that a preview showed."""
        states = [(item.key, item.in_folder.state, item.result.state) for item in self.offered]
        states += [(item.key, item.in_folder.state, item.in_worktree.state) for item in self.conflicts]
        return digest(repr(states).encode())

    def settle(self, winners: Mapping[str, str]) -> None:
        """Settle ticks and conflicts as the person chose: `winners` has a `Winner` for an item's key."""
        for item in self.items:
            winner = winners.get(item.key)
            if item.conflict and item.conflict.worktrees_can_win and winner == Winner.WORKTREE:
                item.take_worktrees()
            elif item.conflict and winner == Winner.FOLDER:
                self.left_out[item.name] = KEPT_YOURS
            elif item.action and item.is_ticked is not None and winner != Winner.WORKTREE:
                if winner == Winner.FOLDER or not item.is_ticked:
                    self.left_out[item.name] = restoring.NOT_TICKED if item.is_ticked else item.remark
            elif winner == Winner.WORKTREE:
                item.is_ticked = None
        self.items = [item for item in self.items if item.name not in self.left_out]
        self.find_obstacles()

    def find_obstacles(self) -> None:
        writes = self.writes
        deleted = {self.folder.root / item.name for item in writes if not item.result.state.exists}
        for item in writes:
            try:
                disk.check_allowed(self.folder.access, self.folder.root / item.name)
            except Denied:
                raise FileRefusal("apply", item.shown, "it lies where this chat may not write") from None
            if not item.in_folder.state.exists and _in_the_way(self.folder.root, item.name) - deleted:
                item.conflict = Conflict("a file, link or folder of yours is in its way", worktrees_can_win=False)

    def preview(self, owner_id: int, key: str) -> FileDiff:
        """From the folder's file to what it would become or, in a conflict, to the worktree's."""
        item = next((item for item in self.items if item.key == key), None)
        if item is None:
            raise Refusal("That file has nothing to apply any more. Open the list again.")
        before = item.in_folder
        after = item.in_worktree if item.conflict else item.result
        contents = {before.state.digest: before.content, after.state.digest: after.content}
        path = self.folder.root / item.name
        row = card.row_for(self.folder.access.workspace, path, before.state, after.state, contents)
        return FileDiff(owner_id, row, scope="restore", contents=contents)


def _in_the_way(root: Path, name: Path) -> set[Path]:
    for part in reversed(name.parents[:-1]):
        above = root / part
        if above.is_symlink() or above.is_file():
            return {above}
    return {path for path in (root / name).rglob("*") if path.is_symlink() or not path.is_dir()}


@dataclass(frozen=True)
class Write:
    name: Path
    before: FileContent
    after: FileContent


def prepare(
    restore: Restore, side: CheckoutFiles, writes: Sequence[Write], left_out: Mapping[Path, str]
) -> dict[Path, RestoredFile]:
    """Write down what `restoring.carry_out` will do on that side, and what it will leave."""
    files = {}
    for write in writes:
        file = RestoredFile(path=side.root / write.name, name=side.shown(write.name))
        file.seen = write.before.state
        file.target = write.after.state
        if not write.after.state.exists:
            # As in git, a folder goes with its last file.
            file.new_folders = len(write.name.parts) - 1
        files[write.name] = file
    unwritten = []
    for name, reason in left_out.items():
        file = RestoredFile(
            path=side.root / name,
            name=side.shown(name),
            seen=ABSENT,
            target=ABSENT,
            chosen=False,
            consent=Consent.IMPOSSIBLE,
            reason=reason,
        )
        unwritten.append(file)
    wanted = [write.after for write in writes if write.after.state.exists]
    with store.holding():
        for batch in store.batches_by_size(wanted, lambda file: len(file.content)):
            store.keep(restore.owner_id, {file.state.digest: file.content for file in batch})
        restoring.save(restore, [*files.values(), *unwritten])
    return files
