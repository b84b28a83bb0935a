"""The branches and stash entries that all of a repository's checkouts share. They are read from files, without git."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from review_app.access import Access
from review_app.recording.snapshots import repository

ID = r"[0-9a-f]{64}|[0-9a-f]{40}"
PACKED_BRANCH = re.compile(rf"(?m)^({ID}) refs/heads/(.+)$")
STASH_ENTRY = re.compile(rf"(?m)^\w+ ({ID}) [^\t\n]*\t(.*)$")


@dataclass(frozen=True)
class SharedRefs:
    branches: dict[str, str] = field(default_factory=dict)
    """Each name's commit."""
    stash: dict[str, str] = field(default_factory=dict)
    """Each commit's description."""

    def missing_from(self, later: "SharedRefs") -> "SharedRefs":
        """A branch that was only renamed is not missing, nor is a worktree's that held no commit of its own."""
        under_new_names = {commit for name, commit in later.branches.items() if name not in self.branches}
        gone = {name: commit for name, commit in self.branches.items() if name not in later.branches}
        elsewhere = {*later.branches.values(), *_persons(self.branches).values()}
        gone = _persons(gone) | {name: commit for name, commit in gone.items() if commit not in elsewhere}
        return SharedRefs(
            {name: commit for name, commit in gone.items() if commit not in under_new_names},
            {commit: words for commit, words in self.stash.items() if commit not in later.stash},
        )

    def added_since(self, earlier: "SharedRefs") -> "SharedRefs":
        """Without the branches of worktrees, which come and go with other chats."""
        return SharedRefs(
            dict(sorted(_persons(self.branches).items() - earlier.branches.items())),
            {commit: words for commit, words in self.stash.items() if commit not in earlier.stash},
        )


def _persons(branches: dict[str, str]) -> dict[str, str]:
    return {name: commit for name, commit in branches.items() if not name.startswith("oda/")}


def read(access: Access) -> SharedRefs:
    root = repository.find_root(access)
    if root is None:
        return SharedRefs()
    shared = repository.common_folder(repository.git_folder(root))
    if not access.may_read(shared):
        return SharedRefs()
    # Packing moves a branch from its own file to the packed list, so in this order none slips between the two.
    loose = _loose_branches(shared / "refs/heads")
    packed = {name: commit for commit, name in PACKED_BRANCH.findall(_text(shared / "packed-refs"))}
    return SharedRefs(packed | loose, dict(STASH_ENTRY.findall(_text(shared / "logs/refs/stash"))))


def _loose_branches(heads: Path) -> dict[str, str]:
    branches = {}
    for folder, _, names in os.walk(heads):
        for name in names:
            path = Path(folder, name)
            commit = _text(path).strip()
            if re.fullmatch(ID, commit) and path.suffix != ".lock":
                branches[os.fsencode(path.relative_to(heads)).decode(errors="backslashreplace")] = commit
    return branches


def _text(path: Path) -> str:
    return repository.read_small(path).decode(errors="backslashreplace")
