"""Merges a worktree's commits into the folder's branch, where `git merge` would refuse over uncommitted files.

Git works out the result beforehand. The files are then written as for an apply, which keeps what is uncommitted and
can be undone. Last, `git merge` records that result, with its hooks.
"""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from django.utils import timezone

from review_app.access import Access
from review_app.diffs import git_words
from review_app.errors import Refusal
from review_app.git import commit_plan, committing, own_index, trees
from review_app.git.apply_plan import ApplyPlan
from review_app.git.authors import InWorktree
from review_app.git.baseline import Work
from review_app.git.commit_plan import Take
from review_app.git.committing import Commit
from review_app.git.merging import FileContent, merge
from review_app.git.own_index import OwnIndex
from review_app.models import FileWrite, GitPart, Restore
from review_app.repository import git_state, objects, refs
from review_app.repository.branch_state import OnBranch
from review_app.repository.running import Git, fields
from review_app.state import digest, path_key
from review_app.storage import store

LISTED_COMMITS = 20


@dataclass
class MergePlan:
    into: OnBranch
    branch: str
    commit: str
    files: ApplyPlan
    count: int = 0
    subjects: list[str] = field(default_factory=list)
    tree: str = ""
    conflicts: list[Path] = field(default_factory=list)
    """Between the commits. Those with uncommitted files are in `files`."""
    uncommitted: int = 0
    """How many files of the worktree are in no commit, and so stay behind."""

    @property
    def fingerprint(self) -> str:
        return digest(f"{self.into.position} {self.commit} {self.files.fingerprint}".encode())


def plan(work: Work, into: OnBranch, as_applied: ApplyPlan, applied: Collection[Path]) -> MergePlan:
    """Plan the merge. `as_applied` is what an apply would do, and `applied` names what one has brought."""
    git = work.git
    own = refs.read(git.folder).checked()
    found = MergePlan(into, own.branch, own.head, ApplyPlan(as_applied.folder, as_applied.worktree))
    items = commit_plan.plan(OnBranch(git, own.branch, own.head, own), as_applied.worktree.access, InWorktree(work))
    uncommitted = {item.in_git for item in items if item.take != Take.NOTHING and not item.is_someone_elses}
    found.uncommitted = len(uncommitted)
    bases = git.line("merge-base", "--all", into.head, own.head, or_exit=1).split() if into.head else []
    if not bases:
        raise Refusal(f"{into.branch} shares no commit with this worktree. Use Apply to my folder.")
    subjects = git.run("log", "--no-show-signature", "--format=%s", "-z", f"{into.head}..{own.head}", "--")
    found.count = len(fields(subjects))
    found.subjects = [subject.decode(errors="replace") for subject in fields(subjects)[:LISTED_COMMITS]]
    if not found.count:
        return found
    found.tree = own.head
    if bases != [into.head]:
        found.tree, found.conflicts = trees.merge(git, bases, into.head, own.head)
    if not found.conflicts:
        # An apply leaves out what the worktree took from its base, so its result will do only if the folder has that.
        usable = applied if work.commit in bases else ()
        copies = [item for item in as_applied.items if item.name in usable and not (item.conflict or item.remark)]
        _add_files(found, git, {item.name: item.result for item in copies}, uncommitted)
    return found


def _add_files(found: MergePlan, git: Git, as_applied: dict[Path, FileContent], uncommitted: set[Path]) -> None:
    head = found.into.head
    changed = objects.differing(objects.in_tree(git, head), objects.in_tree(git, found.tree))
    left_out = {record[2:] for record in fields(found.into.git.run("ls-files", "-z", "-t")) if record[:1] == b"S"}
    root = found.into.root
    names = [Path(os.fsdecode(name)) for name in changed]
    # A sparse checkout has such a file in its index alone.
    names = [name for name in names if bytes(name) not in left_out or os.path.lexists(root / name)]
    before, after = trees.files(git, head, names), trees.files(git, found.tree, names)
    for name in names:
        item = found.files.add(name, before[name], found.files.folder.read(name), after[name])
        # The folder's copy may be of an earlier state of the chat's work than the commits hold, or of a later one.
        if name in as_applied and (item.conflict or name not in uncommitted):
            merged = merge(before[name], as_applied[name], after[name])
            item.take(merged if isinstance(merged, FileContent) else as_applied[name])
    found.files.find_obstacles()


def record(found: MergePlan, index: OwnIndex, access: Access, restore: Restore) -> Commit:
    """Have git move the branch, and add that to the restore, so that its undo moves the branch back."""
    root = found.into.root
    before = git_state.read(root, access) or {}
    # With a name, git words the message and the reflog as the person would expect. A tag of that name would win.
    named = index.git.line("rev-parse", "--verify", "--quiet", found.branch or found.commit, or_exit=1)
    source = found.branch if found.branch and named == found.commit else found.commit
    options = ["--quiet", "--no-edit", "--no-autostash", "--no-squash", "--commit", f"--strategy={own_index.STRATEGY}"]
    with index.holding(found.tree, merging=found.commit):
        index.run("merge", *options, "--", source)
    after = git_state.read(root, access) or {}
    for name in (refs.BRANCHES + found.into.branch, git_state.INDEX):
        if name in before and name in after:
            _note_moved(restore, root, name, before[name], after[name])
    return committing.described(index, access, [])


def _note_moved(restore: Restore, root: Path, name: str, before: bytes, after: bytes) -> None:
    path = git_state.path_of(root, name)
    old, new = git_state.state_of(before), git_state.state_of(after)
    detail = "The index follows it"
    if name != git_state.INDEX:
        detail = f"Moved {name.removeprefix(refs.BRANCHES)} from {before[:7].decode()} to {after[:7].decode()}"
    about = {"name": git_words.noun_for(name), "detail": detail, "git_part": GitPart.STATE, "is_safety_copy": True}
    with store.holding():
        store.keep(restore.owner_id, {old.digest: before, new.digest: after})
        file = restore.files.create(path=path, seen=old, target=new, written=True, **about)
        whose = {"owner_id": restore.owner_id, "chat_key": restore.chat_key, "restored_file": file}
        FileWrite.objects.create(path=path, key=path_key(path), before=old, after=new, landed=timezone.now(), **whose)


def require_undoable(restore: Restore) -> None:
    """Refuse once the branch has gone on, since its files would be put back and its commits would stay."""
    for file in restore.files.filter(git_part=GitPart.STATE, undone=False):
        root, name = git_state.root_and_name(file.path)
        now = refs.read(root).checked()
        is_in_place = name == refs.BRANCHES + now.branch and git_state.state_of(now.head.encode()).same(file.target)
        if name != git_state.INDEX and not is_in_place:
            raise Refusal(f"The folder is no longer where this merge left {file.name}. Take it back with git revert.")
