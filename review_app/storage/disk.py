"""Reads one path, or replaces it atomically. No link is followed, neither in the path's folders nor at its end."""

import errno
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from django.conf import settings

from review_app.access import Access, Denied
from review_app.state import ABSENT, State, path_key
from review_app.storage import attributes, streaming
from review_app.storage.files import NotRegular, open_folder, open_leaf, pass_to_folders_owner

STAGED_PATTERN = f".oda-{'[0-9a-f]' * 16}.tmp"
NEW_FILE = stat.S_IFREG
"""The mode of a file that is yet to be made, and will get its permissions from the umask."""


Content = bytes | Path | None
"""What to write: bytes, the file of a safety copy, or nothing."""


def read(path: Path, *, most: int | None = None) -> tuple[State, bytes | None]:
    """Return what is there now, with its bytes unless they are too many to keep.

    Given `most`, it keeps up to that many, and hashes a file of any size.
    """
    try:
        with open_folder(path.parent) as folder:
            return read_in(folder, path.name, most=most)
    except FileNotFoundError:
        return ABSENT, None


def read_file(path: Path, *, most: int | None = None) -> tuple[State, bytes | None]:
    """Read as `read` does, but count anything other than a file or a link as absent."""
    with suppress(NotADirectoryError):
        state, content = read(path, most=most)
        if state.is_file or state.is_link:
            return state, content
    return ABSENT, None


def state_of(path: Path) -> State:
    """Return the state of the file or link there, without holding its bytes."""
    return read_file(path, most=0)[0]


def read_in(folder: int, name: str | bytes, *, most: int | None = None) -> tuple[State, bytes | None]:
    status = os.lstat(name or ".", dir_fd=folder)
    if stat.S_ISLNK(status.st_mode):
        target = os.readlink(os.fsencode(name), dir_fd=folder)
        return State.of(target, status.st_mode), target
    if not stat.S_ISREG(status.st_mode):
        return State.unread(status), None
    with open_leaf(folder, name) as file:
        if status.st_size <= (settings.ODA_RESTORE_BYTES if most is None else most):
            content = file.read(status.st_size + 1)
            if len(content) > status.st_size:
                content += file.read(settings.ODA_RESTORE_BYTES)
            return State.of(content, status.st_mode), content
        if most is None:
            return State.unread(status), None
        return State(status.st_mode, status.st_size, streaming.digest_of(file.fileno(), status.st_size)), None


def check_allowed(access: Access, path: Path) -> int:
    """Returns how many folders a write there would have to make."""
    if not access.may_write(path):
        raise Denied(access.mode)
    missing = list(takewhile(lambda folder: not os.path.lexists(folder), path.parents))
    if not all(access.may_write(folder) for folder in missing):
        raise Denied(access.mode)
    return len(missing)


def put(
    access: Access,
    path: Path,
    content: Content,
    mode: int,
    *,
    last_check: Callable[[], None],
    even_read_only: bool = False,
) -> None:
    """Makes `path` hold `content`, or deletes it for None. `last_check` may raise to call it off at the last moment.

    The caller holds the path's lock. A rename replaces the file, so its other hard links keep their bytes.
    The new bytes are safe on disk when this returns, and the rename is once its folder has been flushed.
    """
    with open_folder(path.parent, make=check_allowed(access, path)) as folder:
        old = _replaceable(folder, path.name)
        if old and not even_read_only:
            _require_writable(folder, path.name, old)
        if content is None:
            last_check()
            os.unlink(path.name, dir_fd=folder)
        else:
            staged = _staged_name(path)
            _remove(folder, staged)
            try:
                _stage(folder, staged, content, mode, old, _attributes_of(folder, path.name, old))
                last_check()
                os.rename(staged, path.name, src_dir_fd=folder, dst_dir_fd=folder)
            except BaseException:
                _remove(folder, staged)
                raise


def put_folder(path: Path, mode: int, *, make: int) -> None:
    """Makes a folder with that mode, and `make` folders above it. With a mode of 0 it removes an empty one."""
    with suppress(FileNotFoundError), open_folder(path.parent, make=make if mode else 0) as parent:
        if mode:
            # Its files are still to be written.
            os.mkdir(path.name, stat.S_IMODE(mode) | stat.S_IRWXU, dir_fd=parent)
            pass_to_folders_owner(parent, path.name)
        else:
            os.rmdir(path.name, dir_fd=parent)


def flush_folder(path: Path) -> None:
    # The change has been made by now, so a file system that cannot flush folders must not turn it into a failure.
    with suppress(OSError), open_folder(path) as folder:
        handle = os.open(".", os.O_RDONLY, dir_fd=folder)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def discard_staged(path: Path) -> None:
    """Clears away what a killed writer left beside `path`."""
    with suppress(OSError), open_folder(path.parent) as folder:
        os.unlink(_staged_name(path), dir_fd=folder)


def remove_if_empty(access: Access, folder: Path) -> None:
    if access.may_write(folder) and folder != access.workspace:
        with suppress(OSError), open_folder(folder.parent) as parent:
            os.rmdir(folder.name, dir_fd=parent)


def _staged_name(path: Path) -> str:
    return f".oda-{path_key(path)[:16]}.tmp"


def _remove(folder: int, name: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(name, dir_fd=folder)


def _replaceable(folder: int, name: str) -> os.stat_result | None:
    """The regular file that is about to be replaced, if there is one."""
    try:
        status = os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None
    if stat.S_ISLNK(status.st_mode):
        return None
    if not stat.S_ISREG(status.st_mode):
        raise NotRegular
    return status


def _require_writable(folder: int, name: str, status: os.stat_result) -> None:
    # A rename needs no permission on the file itself, and root needs none at all; its owner still meant "read-only".
    if not status.st_mode & 0o222 or not os.access(name, os.W_OK, dir_fd=folder):
        raise OSError(errno.EACCES, "permission denied; the file is read-only")


def _attributes_of(folder: int, name: str, old: os.stat_result | None) -> dict[str, bytes] | None:
    if old is None:
        return None
    with open_leaf(folder, name) as file:
        return attributes.read(file.fileno())


def _stage(
    folder: int,
    name: str,
    content: bytes | Path,
    mode: int,
    old: os.stat_result | None,
    xattrs: dict[str, bytes] | None,
) -> None:
    if stat.S_ISLNK(mode):
        os.symlink(content.read_bytes() if isinstance(content, Path) else content, name, dir_fd=folder)
        pass_to_folders_owner(folder, name)
        return
    handle = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode == NEW_FILE else 0o600, dir_fd=folder)
    with open(handle, "wb") as file:
        if isinstance(content, Path):
            with content.open("rb") as source:
                streaming.copy(source.fileno(), handle)
        else:
            file.write(content)
            file.flush()
        new = os.fstat(handle)
        if old and (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            try:
                os.fchown(handle, old.st_uid, old.st_gid)
            except PermissionError:
                raise OSError(errno.EPERM, "the file's owner or group could not be kept") from None
        if old is None:
            pass_to_folders_owner(folder, name)
        if xattrs is not None:
            attributes.replace(handle, xattrs)
        if mode != NEW_FILE:
            os.fchmod(handle, stat.S_IMODE(mode))
        os.fsync(handle)
