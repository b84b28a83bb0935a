"""Works out what bringing a worktree's changes into another checkout would do. `restoring` does the writing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from review_app.access import Access, Denied
from review_app.diffs.ranges import FileDiff
from review_app.errors import FileRefusal, Refusal
from review_app.git import worktrees
from review_app.git.merging import Conflict, FileContent, merge
from review_app.models import Consent, Restore, RestoredFile
from review_app.recording import card
from review_app.repository.running import Git, as_fields
from review_app.restoring import restore as restoring
from review_app.restoring.file_plan import current_in_memory
from review_app.state import ABSENT, digest, path_key
from review_app.storage import disk, store
from review_app.storage.files import display

MOST_BYTES = 256 * 1024 * 1024
NESTED = "it is a submodule or a nested repository, which an apply does not cover"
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


@dataclass
class ApplyPlan:
    folder: CheckoutFiles
    worktree: CheckoutFiles
    items: list[ApplyItem] = field(default_factory=list)
    left_out: dict[Path, str] = field(default_factory=dict)
    """Names, each with its reason."""

    @property
    def left_out_shown(self) -> list[tuple[str, str]]:
        return [(self.folder.shown(name), reason) for name, reason in self.left_out.items()]

    @property
    def writes(self) -> list[ApplyItem]:
        return [item for item in self.items if item.action]

    @property
    def conflicts(self) -> list[ApplyItem]:
        return [item for item in self.items if item.conflict]

    @property
    def fingerprint(self) -> str:
        """Stands for all that a preview showed."""
        states = [(item.key, item.in_folder.state, item.result.state) for item in self.writes]
        states += [(item.key, item.in_folder.state, item.in_worktree.state) for item in self.conflicts]
        return digest(repr(states).encode())

    def settle(self, winners: Mapping[str, str]) -> None:
        """Settles conflicts as the person chose: `winners` has a `Winner` for an item's key."""
        for item in self.conflicts:
            if winners.get(item.key) == Winner.FOLDER:
                self.items.remove(item)
                self.left_out[item.name] = KEPT_YOURS
            elif winners.get(item.key) == Winner.WORKTREE and item.conflict and item.conflict.worktrees_can_win:
                # As if the folder's file had never changed, which leaves it its permissions.
                taken = merge(item.in_folder, item.in_folder, item.in_worktree)
                assert isinstance(taken, FileContent)
                item.result = taken
                item.conflict = None
        _find_obstacles(self)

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


def plan(
    git: Git, start_tree: str, later_bases: Mapping[Path, FileContent], worktree: CheckoutFiles, folder: CheckoutFiles
) -> ApplyPlan:
    """Merge each file that the worktree changed with the folder's. `later_bases` replace the starting tree's files."""
    found = ApplyPlan(folder, worktree)
    changes = worktrees.changes(git, start_tree)
    repositories = [change.name for change in changes if change.is_repository]
    found.left_out = dict.fromkeys(sorted([*repositories, *worktrees.repositories_inside(git)]), NESTED)
    from_start = [change for change in changes if not change.is_repository and change.name not in later_bases]
    bases = {change.name: FileContent() for change in from_start}
    bases |= _checked_out(git, start_tree, [change.name for change in from_start if not change.is_new])
    bases |= later_bases
    size = 0
    for name in sorted(bases):
        in_worktree = worktree.read(name)
        if in_worktree.state.same(bases[name].state):
            continue
        item = _item(name, bases[name], in_worktree, folder)
        found.items.append(item)
        size += len(item.in_folder.content) + len(in_worktree.content)
        if size > MOST_BYTES:
            raise Refusal(f"These files hold over {MOST_BYTES // 2**20} MiB. Commit them, and merge the branch.")
    _find_obstacles(found)
    return found


def _checked_out(git: Git, tree: str, names: Sequence[Path]) -> dict[Path, FileContent]:
    """Return the files as git would write them, since line endings and filters make a file differ from its blob."""
    if not names:
        return {}
    files = {}
    with worktrees.scratch_beside(git.folder) as scratch:
        git = git.with_variables(GIT_INDEX_FILE=str(scratch / "index"))
        git.run(*worktrees.WHOLE_INDEX, "read-tree", tree)
        options = ["-z", "--stdin", f"--prefix={scratch}/files/"]
        git.run(*worktrees.WHOLE_INDEX, "checkout-index", *options, stdin=as_fields(names))
        for name in names:
            state, content = disk.read(scratch / "files" / name)
            if content is None:
                raise FileRefusal("apply", display(git.folder, git.folder / name), "it was too large to merge")
            files[name] = FileContent(state.mode, content)
    return files


def _item(name: Path, base: FileContent, in_worktree: FileContent, folder: CheckoutFiles) -> ApplyItem:
    in_folder = folder.read(name)
    merged = merge(base, in_folder, in_worktree)
    if isinstance(merged, Conflict):
        return ApplyItem(name, folder.shown(name), in_folder, in_worktree, in_folder, merged)
    return ApplyItem(name, folder.shown(name), in_folder, in_worktree, merged)


def _find_obstacles(found: ApplyPlan) -> None:
    writes = found.writes
    deleted = {found.folder.root / item.name for item in writes if not item.result.state.exists}
    for item in writes:
        path = found.folder.root / item.name
        try:
            disk.check_allowed(found.folder.access, path)
        except Denied:
            raise FileRefusal("apply", item.shown, "it lies where this chat may not write") from None
        if not item.in_folder.state.exists and _in_the_way(found.folder.root, item.name) - deleted:
            item.conflict = Conflict("a file, link or folder of yours is in its way", worktrees_can_win=False)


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
    """Writes down what `restoring.carry_out` will do on that side, and what it will leave."""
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
