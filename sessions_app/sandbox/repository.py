"""The git folder that a workspace's commands must be able to write, and the parts of it that they must not."""

import os
from dataclasses import dataclass
from pathlib import Path

from review_app.repository.layout import git_folder, proven_common_folder, roots_above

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
    shared = proven_common_folder(root)
    if shared is None:
        return GitFolders((), tuple(protected))
    protected += [shared / name for name in RUNS_CODE]
    if own != shared:
        protected += [own / name for name in RUNS_CODE_IN_WORKTREE]
    return GitFolders((shared,), tuple(dict.fromkeys(protected)))
