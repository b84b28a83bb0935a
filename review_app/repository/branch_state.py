"""Checks that a repository is on a branch with a commit, and in the middle of nothing."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.repository import credentials, layout, refs
from review_app.repository.refs import Refs
from review_app.repository.running import Git
from review_app.state import digest

UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


@dataclass(frozen=True)
class OnBranch:
    git: Git
    """It runs at the repository's root."""
    branch: str
    head: str
    refs: Refs = field(compare=False)

    @property
    def root(self) -> Path:
        return self.git.folder

    @property
    def position(self) -> str:
        """The branch and its commit, for a form to send back."""
        return digest(os.fsencode(f"{self.branch} {self.head}"))

    def settings(self) -> dict[str, str]:
        return {name: value for _, name, value in credentials.settings_of(self.git)}


def on_branch(git: Git, access: Access) -> OnBranch:
    root = layout.find_root(access)
    if root is None:
        raise Refusal("This folder is not in a git repository. Run git init in it, and make a first commit.")
    found = refs.of_workspace(access, with_remotes=True).checked()
    _require_nothing_under_way(root, found)
    if not found.head:
        raise Refusal("This repository has no commit yet. Make the first one yourself, then try again.")
    if not found.branch:
        raise Refusal("No branch is checked out (detached HEAD). Make one with git switch -c NAME, then try again.")
    return OnBranch(git.at(root), found.branch, found.head, found)


def require_settled(root: Path) -> None:
    """Refuse while git is halfway through something, since the files are then nobody's finished work."""
    _require_nothing_under_way(root, refs.read(root))
    require_free_index(root)


def require_free_index(root: Path) -> None:
    lock = layout.git_folder(root) / "index.lock"
    if os.path.lexists(lock):
        raise Refusal(f"Another git program holds {lock}. Wait while it is busy. If none is running, delete that file.")


def _require_nothing_under_way(root: Path, found: Refs) -> None:
    own = layout.git_folder(root)
    for marker, operation in UNDER_WAY.items():
        if marker in found.commits or os.path.lexists(own / marker):
            raise Refusal(f"A {operation} is under way in {root}. Finish or abort it, then try again.")
