"""The chat's work: what its worktree holds beyond its baseline.

The baseline is the last commit that it shares with its base branch, with what it still has of the work that was carried
in and of what the set-up wrote. It is worked out from git and the files each time.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from review_app.diffs import bases
from review_app.git import copying, ignored, merging, scratch, submodules, trees
from review_app.git.merging import Conflict, FileContent
from review_app.git.trees import names_in
from review_app.models import SeenChange
from review_app.repository import layout, refs
from review_app.repository.running import Git, GitFailed, fields
from review_app.state import ABSENT, REPOSITORY, State, path_key
from review_app.storage import disk

# A repository's own settings may tell git to overlook a change that keeps a file's size and time.
ADD_ALL = (
    *("-c", "core.trustctime=true", "-c", "core.checkStat=default"),
    *("-c", "core.safecrlf=false", "-c", "core.splitIndex=false"),
    *("add", "--all", "--sparse"),
)


@dataclass(frozen=True)
class Origin:
    """What a worktree started from, and what it has been given of the folder's files since."""

    branch: str
    commit: str
    tree: str
    """The commit's files, with the work that was carried in and what the set-up wrote."""
    ignored: Mapping[Path, State]
    merged_in: Mapping[Path, Sequence[FileContent]]
    """The folder's side of each conflict that was handed to the agent, oldest first."""


@dataclass(frozen=True)
class FileChange:
    name: Path
    added: int = 0
    removed: int = 0
    is_repository: bool = False


@dataclass
class Work:
    git: Git
    origin: Origin
    commit: str
    """The last one that the worktree shares with its base."""
    changes: list[FileChange] = field(default_factory=list)
    carried: set[Path] = field(default_factory=set)
    """The files whose baseline is not simply the commit's."""
    carried_bases: dict[Path, FileContent] = field(default_factory=dict)
    """The baseline of each of those that has changed in the worktree."""
    committed: dict[Path, FileContent] = field(default_factory=dict)
    """The same files as the commit has them."""
    cleared: dict[Path, FileContent] = field(default_factory=dict)
    """The files from which carried work was cleared, each as it was with that work."""
    ignored: dict[Path, State] = field(default_factory=dict)
    """The ignored files that were made or changed."""

    def bases(self, names: Collection[Path]) -> dict[Path, FileContent]:
        """Return the files as the baseline has them."""
        unchanged = self.carried.difference(self.carried_bases).intersection(names)
        found = trees.files(self.git, self.commit, set(names) - self.carried)
        found |= trees.files(self.git, self.origin.tree, unchanged)
        return found | {name: base for name, base in self.carried_bases.items() if name in names}


def work_in(git: Git, origin: Origin) -> Work:
    """Return the chat's work, committed or not. The repository is not written."""
    work = Work(git, origin, _shared_commit(git, origin))
    steps = [
        'git diff-index --cached --raw --numstat --no-renames -z "$1" --',
        'git diff-index --cached --name-only --no-renames -z "$3" --',
        'git diff-tree -r --name-only --no-renames -z "$2" "$1" --',
        'git diff-tree -r --name-only --no-renames -z "$2" "$3" --',
        f"git {' '.join(ignored.LIST)}",
    ]
    with scratch.own_objects(git) as staging, scratch.beside(git.folder) as folder:
        staging = _with_all_staged(staging, folder / "index")
        counted, *listed = staging.script("diff-index", steps, work.commit, origin.commit, origin.tree)
    since_start, in_base, carried, ignored_tops = map(names_in, listed)
    work.carried = {*carried, *origin.merged_in}
    changes = _parse_changes(counted)
    work.changes = [change for change in changes if change.name not in work.carried]
    _add_carried(work, work.carried.intersection([*since_start, *in_base, *origin.merged_in]))
    work.changes.sort(key=lambda change: change.name)
    known = work.carried.union(change.name for change in changes)
    for name, state in ignored.states(git.folder, ignored.outermost(ignored_tops)).items():
        if name not in known and not state.same(origin.ignored.get(name, ABSENT)):
            work.ignored[name] = state
    return work


def _shared_commit(git: Git, origin: Origin) -> str:
    found = refs.read(git.folder, [refs.BRANCHES, refs.REMOTES]).checked()
    tips = {origin.commit, *bases.tips_of(found, origin.branch).values()}
    if found.head in ("", origin.commit):
        return origin.commit
    return git.line("merge-base", found.head, *tips, or_exit=1) or origin.commit


def _with_all_staged(git: Git, index: Path) -> Git:
    """Return git with another index, which holds the worktree's files as they are."""
    staging = git.with_variables(GIT_INDEX_FILE=str(index))
    # A copy of the real index spares git reading every file again.
    with suppress(FileNotFoundError):
        copying.copy(layout.git_folder(git.folder) / "index", index)
    done = staging.try_run(*ADD_ALL)
    if b"does not have a commit checked out" in done.stderr:
        nested = submodules.repositories_inside(git)
        done = staging.try_run(*ADD_ALL, "--", *(f":(exclude,literal){name}" for name in nested))
    if done.returncode:
        raise GitFailed("add", done.stderr)
    return staging


def _parse_changes(listed: bytes) -> list[FileChange]:
    records = fields(listed)
    # Each file has two records in the raw part, its modes and its name, and then one among the counts.
    count = len(records) // 3
    found = []
    for raw, counts in zip(records[: 2 * count : 2], records[2 * count :], strict=True):
        added, removed, name = counts.split(b"\t", 2)
        modes = [int(mode, 8) for mode in raw[1:].split()[:2]]
        found.append(FileChange(Path(os.fsdecode(name)), _lines(added), _lines(removed), REPOSITORY in modes))
    return found


def _lines(count: bytes) -> int:
    return int(count) if count.isdigit() else 0


def _add_carried(work: Work, names: set[Path]) -> None:
    git, origin = work.git, work.origin
    at_start = trees.files(git, origin.commit, names)
    with_carried = trees.files(git, origin.tree, names)
    shared = at_start if work.commit == origin.commit else trees.files(git, work.commit, names)
    work.committed = shared
    for name in names:
        state, content = disk.read_file(git.folder / name)
        now = FileContent(state.mode, content or b"")
        whole = merging.merge(at_start[name], shared[name], with_carried[name])
        if isinstance(whole, Conflict):
            whole = shared[name]
        base = merging.surviving(shared[name], whole, now, unedited=_was_cleared(git.folder / name, shared[name]))
        if merging.counts(whole, base) is not None:
            work.cleared[name] = whole
        for folders_side in origin.merged_in.get(name, ()):
            base = merging.surviving(base, folders_side, now)
        work.carried_bases[name] = base
        if submodules.is_filled(git.folder / name):
            work.changes.append(FileChange(name, is_repository=True))
        elif counts := merging.counts(base, now):
            work.changes.append(FileChange(name, *counts))


def _was_cleared(path: Path, committed: FileContent) -> bool:
    """Return whether a command put the file back as it is committed, and none returned what that took away.

    The file alone cannot tell an edit of the person's lines from one that was made in their place after `git restore`.
    """
    taken = set()
    for before, after in SeenChange.objects.filter(key=path_key(path)).order_by("pk").values_list("before", "after"):
        taken.discard(after.digest)
        if after.same_bytes(committed.state):
            taken.add(before.digest)
    return bool(taken)
