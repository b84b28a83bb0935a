"""Finds what a worktree holds that exists nowhere else."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.git import removing, worktrees
from review_app.git.applying import CheckoutFiles
from review_app.repository import branch_state, layout, refs
from review_app.repository.running import Git
from review_app.state import digest
from review_app.storage.files import cause, display
from sessions_app.actions.worktrees import applying
from sessions_app.models import Account, Mode, Workspace, Worktree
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
    """Changes that were neither applied nor committed."""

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
    found = UnsavedWork(worktree, workspace, access, git, head, contents=removing.contents(git))
    changed = {change.name for change in worktrees.changes(git, worktree.start_tree)}
    unapplied = changed & set(found.contents.uncommitted)
    chat = worktree.chats.filter(parent=None).order_by("updated").last()
    if chat and unapplied:
        # A file that was merged into the person's own edits differs from theirs, although it was applied.
        with suppress(Refusal):
            plan = applying.plan(chat.current_version())
            unapplied &= {item.name for item in [*plan.writes, *plan.conflicts]}
    found.only_here = [name for name in sorted(unapplied) if not is_in_folder(found, name)]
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


def is_in_folder(found: UnsavedWork, name: Path) -> bool:
    root = layout.find_root(found.access)
    if root is None:
        return False
    in_worktree = access_for(Account.of(found.worktree.owner), found.workspace, Mode.READ_ONLY, found.worktree)
    try:
        in_folder = CheckoutFiles(root, found.access).read(name)
        return in_folder.state.same(CheckoutFiles(found.worktree.root, in_worktree).read(name).state)
    except Refusal:
        return False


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
