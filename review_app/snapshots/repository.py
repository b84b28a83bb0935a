"""Finds a repository's parts by reading files, since asking git would mean trusting the repository's config."""

import os
import re
from pathlib import Path

from review_app.access import Access
from review_app.files import open_folder, open_leaf
from review_app.state import REPOSITORY, State, digest

SMALL_FILE = 4 * 1024 * 1024


def find_root(access: Access) -> Path | None:
    for folder in (access.workspace, *access.workspace.parents):
        if not access.may_read(folder):
            break
        if os.path.lexists(git_folder(folder) / "HEAD"):
            return folder
    return None


def git_folder(root: Path) -> Path:
    """In a linked worktree or a submodule, `.git` is a file that says where the folder is."""
    pointer = read_small(root / ".git")
    place = os.fsdecode(pointer.removeprefix(b"gitdir: ").strip()) if pointer.startswith(b"gitdir: ") else ".git"
    return _resolved(root, place)


def common_folder(own: Path) -> Path:
    """Where linked worktrees keep what they share."""
    return _resolved(own, os.fsdecode(read_small(own / "commondir").strip()))


def uses_sha256(common: Path) -> bool:
    return bool(re.search(rb"(?im)^\s*objectformat\s*=\s*sha256", read_small(common / "config")))


def nested_state(root: Path) -> State:
    """A nested repository counts as changed when its checked-out commit does."""
    own = git_folder(root)
    head = read_small(own / "HEAD").strip()
    if head.startswith(b"ref: refs/") and b"\0" not in head:
        common, ref = common_folder(own), head.removeprefix(b"ref: ")
        packed = re.search(rb"(?m)^(\w+) " + re.escape(ref) + b"$", read_small(common / "packed-refs"))
        head = read_small(common / os.fsdecode(ref)).strip() or (packed[1] if packed else b"")
    return State(REPOSITORY, 0, digest(head))


def read_small(path: Path) -> bytes:
    """Empty unless a regular file is there; a FIFO or a link in its place can neither stall nor redirect us."""
    try:
        with open_folder(path.parent) as folder, open_leaf(folder, path.name) as file:
            return file.read(min(os.fstat(file.fileno()).st_size, SMALL_FILE))
    except OSError:
        return b""


def _resolved(base: Path, place: str) -> Path:
    return Path(os.path.realpath(base / place.replace("\0", "")))
