"""Finds what a worktree holds that exists nowhere else."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.git import removing
from review_app.git.applying import CLEARED
from review_app.repository import branch_state, layout, refs
from review_app.repository.running import Git
from review_app.state import digest
from review_app.storage.files import cause, display
from sessions_app.actions.worktrees import applying
from sessions_app.models import Account, Mode, Session, Workspace, Worktree
from sessions_app.runner import baselines
from sessions_app.sandbox.git import git_for, git_under
from sessions_app.sandbox.policy import access_for


@dataclass
class UnsavedWork:
    """What would go with a worktree."""

    worktree: Worktree
    workspace: Workspace
    access: Access
    """In the workspace's own folder."""
    git: Git
    """Sees the worktree's HEAD and index, if git still has them."""
    head: str
    own_commits: int = 0
    is_missing: bool = False
    contents: removing.Contents = field(default_factory=removing.Contents)
    only_here: list[Path] = field(default_factory=list)
    """The chat's work that is neither in the folder nor committed."""
    new_and_not_kept: list[Path] = field(default_factory=list)
    """What cannot be kept, and is not just as it was carried in or set up."""

    @property
    def only_here_shown(self) -> list[str]:
        return [self._shown(name) for name in self.only_here]

    @property
    def cannot_keep(self) -> list[tuple[str, str]]:
        return [(self._shown(name), reason) for name, reason in self.contents.cannot_keep.items()]

    @property
    def consent(self) -> str:
        """Stands for what cannot be kept, so that agreeing to lose that agrees to nothing that came later."""
        return digest(repr([self.worktree.pk, self.cannot_keep]).encode())

    def _shown(self, name: Path) -> str:
        return display(self.worktree.root, self.worktree.root / name)


def survey(worktree: Worktree) -> UnsavedWork:
    """Find what would go with the worktree. None of its files changes."""
    workspace = workspace_of(worktree)
    access = access_to(workspace)
    try:
        if os.path.lexists(worktree.root):
            found = _survey_files(worktree, workspace, access)
        else:
            found = _survey_missing(worktree, workspace, access)
    except OSError as error:
        raise Refusal(f"{worktree.root} could not be read: {cause(error)}. It stays as it is.") from error
    found.own_commits = removing.commits_only_on(found.git, found.head, worktree.branch)
    return found


def _survey_files(worktree: Worktree, workspace: Workspace, access: Access) -> UnsavedWork:
    root = worktree.root
    if root.resolve() != root or not layout.is_root(root):
        raise Refusal(f"Git no longer knows {root}, so Oda cannot tell what it holds. Look through it, and delete it.")
    branch_state.require_settled(root)
    git = git_for(access, root).at(root)
    head = git.line("rev-parse", "HEAD")
    in_worktree = access_for(Account.of(worktree.owner), workspace, Mode.READ_ONLY, worktree)
    assert in_worktree.roots
    contents = removing.contents(git, in_worktree.roots.folder)
    found = UnsavedWork(worktree, workspace, access, git, head, contents=contents)
    chat = latest_chat(worktree)
    work = baselines.work_in(git, worktree, chat.current_version() if chat else None)
    lacking = {change.name for change in work.changes}.intersection(contents.uncommitted).union(work.ignored)
    # If the folder cannot be compared, all of the work counts as missing from it.
    with suppress(Refusal):
        plan = applying.plan_for(worktree, work, in_worktree, access)
        differing = [item for item in (*plan.offered, *plan.conflicts) if item.remark != CLEARED]
        lacking &= {*plan.left_out, *map(plan.name_in_worktree, differing)}
    found.only_here = sorted(lacking)
    given = [Path(name) for name in worktree.start_ignored if Path(name) not in work.ignored]
    found.new_and_not_kept = [name for name in contents.cannot_keep if name not in given]
    return found


def _survey_missing(worktree: Worktree, workspace: Workspace, access: Access) -> UnsavedWork:
    """After a deletion by hand, git may still hold commits and staged files that exist nowhere else."""
    git = git_under(access)
    if registration := _registration(worktree, access):
        git = git.with_variables(GIT_DIR=str(registration))
        head = git.line("rev-parse", "HEAD")
    else:
        head = refs.of_workspace(access).checked().branches.get(worktree.branch, worktree.base_commit)
    return UnsavedWork(worktree, workspace, access, git, head, is_missing=True)


def latest_chat(worktree: Worktree) -> Session | None:
    return worktree.chats.filter(parent=None).order_by("updated").last()


def workspace_of(worktree: Worktree) -> Workspace:
    """Return the worktree's workspace, even if all its chats have been deleted."""
    owned = Workspace.objects.filter(owner=worktree.owner_id)
    if workspace := owned.filter(chats__worktree=worktree).first():
        return workspace
    for workspace in owned:
        if _registration(worktree, access_to(workspace)):
            return workspace
    raise Refusal(f"The repository of {worktree.branch} is not among your workspaces. Add its folder, then try again.")


def access_to(workspace: Workspace) -> Access:
    return access_for(Account.of(workspace.owner), workspace, Mode.WORKSPACE_WRITE)


def _registration(worktree: Worktree, access: Access) -> Path | None:
    """Where the workspace's repository keeps the worktree's HEAD and index."""
    root = layout.find_root(access)
    if root is None:
        return None
    folder = layout.common_folder(root) / "worktrees" / worktree.root.name
    return folder if folder.is_dir() else None


def is_orphaned(worktree: Worktree) -> bool:
    """Return whether only the row is left: its folder and chats are gone, and no repository knows it."""
    if os.path.lexists(worktree.root) or worktree.chats.exists() or worktree.removals.exists():
        return False
    try:
        workspace_of(worktree)
    except Refusal:
        return True
    return False


def has_index(found: UnsavedWork) -> bool:
    return _registration(found.worktree, found.access) is not None
