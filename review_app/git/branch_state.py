"""A repository that is on a branch with a commit, and in the middle of nothing. Any other state is refused."""

import os
from dataclasses import dataclass
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.git.runner import Git
from review_app.recording.snapshots import repository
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

    @property
    def root(self) -> Path:
        return self.git.folder

    @property
    def position(self) -> str:
        """The branch and its commit, for a form to send back."""
        return digest(os.fsencode(f"{self.branch} {self.head}"))

    @property
    def git_folder(self) -> Path:
        return repository.git_folder(self.root)

    @property
    def common_folder(self) -> Path:
        return repository.common_folder(self.git_folder)

    def settings(self) -> dict[str, str]:
        """Git's configuration. A name without a value means true."""
        entries = (os.fsdecode(entry).partition("\n") for entry in fields(self.git.run("config", "--list", "-z")))
        return {name: value if has_value else "true" for name, has_value, value in entries}


def on_branch(git: Git, access: Access) -> OnBranch:
    root = repository.find_root(access)
    if root is None:
        raise Refusal("This folder is not in a git repository. Run git init in it, and make a first commit.")
    git = git.at(root)
    for marker, operation in UNDER_WAY.items():
        if os.path.lexists(repository.git_folder(root) / marker):
            raise Refusal(f"A {operation} is under way in this repository. Finish or abort it, then try again.")
    found = git.attempt("rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
    if found.returncode:
        git.run("rev-parse", "--git-dir")  # Where git cannot open the repository at all, this says why.
        raise Refusal("This repository has no commit yet. Make the first one yourself, then try again.")
    head, name = os.fsdecode(found.stdout).split("\n")[:2]
    if name == "HEAD":
        raise Refusal("No branch is checked out (detached HEAD). Make one with git switch -c NAME, then try again.")
    return OnBranch(git, name.removeprefix("refs/heads/"), head)


def require_free_index(checkout: OnBranch) -> None:
    lock = checkout.git_folder / "index.lock"
    if os.path.lexists(lock):
        raise Refusal(f"Another git program holds {lock}. Wait for it to end. If none is running, delete that file.")


def fields(output: bytes) -> list[bytes]:
    """What git prints with `-z`."""
    return output.split(b"\0")[:-1]
