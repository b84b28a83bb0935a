"""Finds the submodules and nested repositories in a worktree that hold something which the folder's do not."""

import os
from collections.abc import Iterator
from pathlib import Path

from review_app.git import ignored
from review_app.repository import branch_state, layout, refs
from review_app.repository.running import Git, fields
from review_app.state import REPOSITORY
from review_app.storage import disk


def is_filled(folder: Path) -> bool:
    return folder.resolve() == folder and layout.is_root(folder)


def repositories_inside(git: Git) -> list[Path]:
    """Return the nested repositories, and the submodules whose folders are not empty."""
    found = []
    for record in fields(git.run("ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")):
        if record.startswith(b"? ") and record.endswith(b"/"):
            found.append(Path(os.fsdecode(record[2:])))
        elif record.startswith(b"H %o " % REPOSITORY):
            found.append(Path(os.fsdecode(record.partition(b"\t")[2])))
    return [name for name in found if any((git.folder / name).glob("*"))]


def with_own_work(git: Git, folder: Path) -> Iterator[Path]:
    """Yield those that are not just a checkout of the same submodule in `folder`, with nothing new in it."""
    for name in repositories_inside(git):
        if not _is_copy(git.at(git.folder / name), folder / name):
            yield name


def _is_copy(git: Git, original: Path) -> bool:
    root = git.folder
    if not is_filled(root) or layout.common_folder(root) != layout.common_folder(original):
        return False
    tips = ["--branches", "--tags", "--remotes", refs.read(original).head]
    if git.run("rev-list", "--max-count=1", "HEAD", "--not", *filter(None, tips), "--"):
        return False
    names = [Path(name) for _, name in branch_state.status(git, "--ignore-submodules=all")]
    names += ignored.states(root, ignored.listed(git))
    if not all(disk.state_of(root / name).same(disk.state_of(original / name)) for name in names):
        return False
    return not any(with_own_work(git, original))
