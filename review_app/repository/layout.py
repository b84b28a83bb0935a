"""Finds a repository's folders by reading files, since asking git would mean trusting the repository's config."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.storage.files import open_folder, open_leaf

SMALL_FILE = 4 * 1024 * 1024


def roots_above(folder: Path) -> Iterator[Path]:
    """Yield the folder and its parents, nearest first, where they hold a `.git`, be it a broken one."""
    return (root for root in (folder, *folder.parents) if os.path.lexists(root / ".git"))


def find_root(access: Access) -> Path | None:
    """Return the top of the repository around the workspace, if the account may read both."""
    root = next(filter(is_root, roots_above(access.workspace)), None)
    if root and access.may_read(access.workspace) and access.may_read(root):
        return root
    return None


def is_root(folder: Path) -> bool:
    return os.path.lexists(folder / ".git") and os.path.lexists(git_folder(folder) / "HEAD")


def git_folder(root: Path) -> Path:
    """Return the checkout's own git folder. In a linked worktree or a submodule, `.git` is a file that names it."""
    pointer = read_small(root / ".git")
    if not pointer.startswith(b"gitdir: "):
        return resolved(root, b".git")
    return resolved(root, pointer.removeprefix(b"gitdir: "))


def common_folder(root: Path) -> Path:
    """Return the git folder that all of the repository's checkouts share."""
    own = git_folder(root)
    return resolved(own, read_small(own / "commondir"))


def proven_common_folder(root: Path) -> Path | None:
    """Return the common git folder, if it names this checkout itself: a `.git` file or link is the agent's to write."""
    own = git_folder(root)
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


def object_format(root: Path) -> str:
    return plain_settings(root, "objectformat", "sha256").get("objectformat", "sha1")


def plain_settings(root: Path, names: str, values: str) -> dict[str, str]:
    """Pick settings out of the repository's config by two regular expressions, so that none can name a program."""
    config = read_small(common_folder(root) / "config").decode(errors="replace").lower()
    return dict(re.findall(rf"(?m)^\s*({names})\s*=\s*({values})\b", config))


def readable_objects(root: Path, access: Access) -> Path:
    """Return the objects' folder, for a git outside the sandbox. It would follow a pointer to another account's."""
    objects = resolved(common_folder(root), b"objects")
    if not all(map(access.may_read, (git_folder(root), common_folder(root), objects))):
        raise Refusal("This repository keeps its history in a folder that is closed to your account.")
    if not access.trusted and _leads_elsewhere(objects):
        raise Refusal(
            "This repository borrows its history from another folder, which your account cannot review. "
            "Clone it again without --shared or --reference."
        )
    return objects


def _leads_elsewhere(objects: Path) -> bool:
    if os.path.lexists(objects / "info" / "alternates"):
        return True
    walk = os.walk(objects)
    return any(os.path.islink(f"{parent}/{name}") for parent, folders, files in walk for name in folders + files)


def read_small(path: Path, most: int = SMALL_FILE) -> bytes:
    """Return a regular file's first bytes, or b"". A FIFO or a link in its place can neither stall nor redirect us."""
    try:
        with open_folder(path.parent) as folder, open_leaf(folder, path.name) as file:
            return file.read(min(os.fstat(file.fileno()).st_size, most))
    except OSError:
        return b""


def resolved(base: Path, written: bytes) -> Path:
    """Return where a path leads that one of git's files holds."""
    return Path(os.path.realpath(base / os.fsdecode(written.strip().replace(b"\0", b""))))
