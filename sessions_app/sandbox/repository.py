"""The git folder that a workspace's commands must be able to write, and the parts of it that they must not."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from review_app.repository.layout import git_folder, read_small, resolved, roots_above

# Git runs what these name, later and outside any sandbox.
RUNS_CODE = ("hooks", "config", "config.worktree", "commondir")
RUNS_CODE_IN_WORKTREE = ("config.worktree", "commondir", "gitdir")


@dataclass(frozen=True)
class GitFolders:
    writable: tuple[Path, ...]
    protected: tuple[Path, ...]


def git_folders_of(workspace: Path) -> GitFolders:
    protected = [workspace / ".git" / name for name in RUNS_CODE]
    if os.path.isfile(workspace / ".git"):
        # In a linked worktree or a submodule, this file says where the hooks and config are.
        protected = [workspace / ".git"]
    root = next(roots_above(workspace), workspace)
    own = git_folder(root)
    shared = _shared_folder(root, own)
    if shared is None:
        return GitFolders((), tuple(protected))
    protected += [shared / name for name in RUNS_CODE]
    if own != shared:
        protected += [own / name for name in RUNS_CODE_IN_WORKTREE]
    return GitFolders((shared,), tuple(dict.fromkeys(protected)))


def _shared_folder(root: Path, own: Path) -> Path | None:
    """Return the common git folder, if it names this checkout itself: a `.git` file or link is the agent's to write."""
    if not os.path.isfile(own / "HEAD"):
        return None
    if own == root / ".git" or _is_submodule_at(root, own):
        return own
    shared = own.parent.parent
    is_linked = own.parent.name == "worktrees" and resolved(own, read_small(own / "gitdir")) == root / ".git"
    if is_linked and os.path.isdir(shared / "objects"):
        return shared
    return None


def _is_submodule_at(root: Path, own: Path) -> bool:
    setting = re.search(rb'(?m)^\s*worktree\s*=\s*"?([^"\n]+)', read_small(own / "config"))
    return setting is not None and resolved(own, setting[1]) == root
