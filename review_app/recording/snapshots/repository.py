"""Finds a repository's parts by reading files, since asking git would mean trusting the repository's config."""

import os
import re
from pathlib import Path

from review_app.access import Access
from review_app.state import REPOSITORY, State, digest
from review_app.storage.files import open_folder, open_leaf

SMALL_FILE = 4 * 1024 * 1024


def find_root(access: Access) -> Path | None:
    for folder in (access.workspace, *access.workspace.parents):
        if not access.may_read(folder):
            break
        if is_root(folder):
            return folder
    return None


def is_root(folder: Path) -> bool:
    return os.path.lexists(folder / ".git") and os.path.lexists(git_folder(folder) / "HEAD")


def git_folder(root: Path) -> Path:
    """In a linked worktree or a submodule, `.git` is a file that says where the folder is."""
    pointer = read_small(root / ".git")
    if not pointer.startswith(b"gitdir: "):
        return _resolved(root, ".git")
    return _resolved(root, os.fsdecode(pointer.removeprefix(b"gitdir: ").strip()))


def common_folder(own: Path) -> Path:
    """Where linked worktrees keep what they share."""
    return _resolved(own, os.fsdecode(read_small(own / "commondir").strip()))


def uses_sha256(common: Path) -> bool:
    return bool(re.search(rb"(?im)^\s*objectformat\s*=\s*sha256", read_small(common / "config")))


def nested_state(root: Path) -> State:
    """A nested repository counts as changed when its checked-out commit does."""
    return State(REPOSITORY, 0, digest(_head(root)))


def checked_out_commit(root: Path) -> str:
    """Empty before the first commit."""
    return _as_commit(_head(root))


def commit_of(common: Path, ref: str) -> str:
    """Empty if there is no such ref."""
    return _as_commit(_ref(common, os.fsencode(ref)))


def ref_named_in(file: Path) -> str:
    """Where a symbolic ref such as HEAD points. Empty if it holds a commit, or is not there."""
    content = read_small(file).strip()
    if not content.startswith(b"ref: refs/") or b"\0" in content:
        return ""
    return os.fsdecode(content.removeprefix(b"ref: "))


def _as_commit(content: bytes) -> str:
    return content.decode() if re.fullmatch(rb"[0-9a-f]{40}|[0-9a-f]{64}", content) else ""


def _head(root: Path) -> bytes:
    own = git_folder(root)
    head = read_small(own / "HEAD").strip()
    if not head.startswith(b"ref: refs/") or b"\0" in head:
        return head
    return _ref(common_folder(own), head.removeprefix(b"ref: "))


def _ref(common: Path, ref: bytes) -> bytes:
    if loose := read_small(common / os.fsdecode(ref)).strip():
        return loose
    packed = re.search(rb"(?m)^(\w+) " + re.escape(ref) + b"$", read_small(common / "packed-refs"))
    return packed[1] if packed else b""


def read_small(path: Path) -> bytes:
    """Empty unless a regular file is there; a FIFO or a link in its place can neither stall nor redirect us."""
    try:
        with open_folder(path.parent) as folder, open_leaf(folder, path.name) as file:
            return file.read(min(os.fstat(file.fileno()).st_size, SMALL_FILE))
    except OSError:
        return b""


def _resolved(base: Path, place: str) -> Path:
    return Path(os.path.realpath(base / place.replace("\0", "")))
