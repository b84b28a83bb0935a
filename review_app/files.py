"""Guarded paths. A path is checked by name, then reached by directory handles, so that no swap can redirect it."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedReader
from pathlib import Path

from review_app.access import Access, Denied
from review_app.errors import Refusal
from review_app.state import digest

__all__ = ["Missing", "digest", "display", "explained", "open_folder", "open_leaf", "open_regular", "resolve"]

# O_PATH passes through a folder that may be entered but not listed.
FOLDER_FLAGS = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


class Missing(Refusal):
    pass


class NotRegular(OSError):
    def __init__(self) -> None:
        super().__init__(errno.EINVAL, "not a regular file")


def resolve(access: Access, name: str) -> Path:
    if "\0" in name:
        raise Refusal("a path cannot contain a NUL character; check the path and try again")
    try:
        return Path(os.path.realpath(access.workspace / os.path.expanduser(name)))
    except UnicodeError:
        raise Refusal("the path is not valid text; check the path and try again") from None


def display(workspace: Path, path: Path) -> str:
    shown = path.relative_to(workspace) if path.is_relative_to(workspace) else path
    return os.fsencode(shown).decode(errors="backslashreplace")


def cause(error: OSError) -> str:
    text = error.strerror or str(error)
    return text[:1].lower() + text[1:]


@contextmanager
def explained(access: Access, path: Path, verb: str) -> Iterator[None]:
    """Turns what the system refuses into a refusal that names the file and the cause."""
    try:
        yield
    except FileNotFoundError:
        raise Missing(f'cannot {verb} "{display(access.workspace, path)}": not found') from None
    except OSError as error:
        raise Refusal(f'cannot {verb} "{display(access.workspace, path)}": {cause(error)}') from error


@contextmanager
def open_folder(folder: Path, *, make: int = 0) -> Iterator[int]:
    """A handle on `folder`, reached without following a link. Its last `make` parts are made if they are missing."""
    handle = os.open("/", FOLDER_FLAGS)
    try:
        for depth, part in enumerate(folder.parts[1:], 1):
            if part == "..":
                raise OSError(errno.EINVAL, "the path is not resolved")
            if depth >= len(folder.parts) - make:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=handle)
            parent, handle = handle, os.open(part, FOLDER_FLAGS, dir_fd=handle)
            os.close(parent)
        yield handle
    finally:
        os.close(handle)


def open_leaf(folder: int, name: str | bytes) -> BufferedReader:
    # Merely opening a device can act on it, so look first; then look again at what was really opened.
    if not stat.S_ISREG(os.lstat(name or ".", dir_fd=folder).st_mode):
        raise NotRegular
    handle = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(handle).st_mode):
        os.close(handle)
        raise NotRegular
    return open(handle, "rb")


def open_regular(access: Access, path: Path, *, verb: str = "read") -> BufferedReader:
    path = Path(os.path.realpath(path))
    if not access.may_read(path):
        raise Denied(access.mode)
    with explained(access, path, verb), open_folder(path.parent) as folder:
        return open_leaf(folder, path.name)
