"""Lists, copies and deletes a checkout's files, following no link."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from review_app.errors import FileRefusal
from review_app.storage.files import cause, display, open_folder, open_leaf


def mirror(source: Path, target: Path, names: Iterable[Path]) -> set[Path]:
    """Copy the names that are files in `source`, and return those. The others are deleted from `target`."""
    names = sorted(set(names))
    copied = set()
    try:
        # All go before any comes, since a file may have given way to a folder, or a folder to a file.
        for name in reversed(names):
            _remove(target, name)
        for name in names:
            with suppress(FileNotFoundError, NotADirectoryError):
                if copy(source / name, target / name, new_folders=len(name.parts) - 1):
                    copied.add(name)
    except OSError as error:
        raise FileRefusal("copy", display(source, source / name), cause(error)) from error
    return copied


def _remove(root: Path, name: Path) -> None:
    with suppress(FileNotFoundError, NotADirectoryError), open_folder((root / name).parent) as folder:
        if not stat.S_ISDIR(os.lstat(name.name, dir_fd=folder).st_mode):
            os.unlink(name.name, dir_fd=folder)
    for emptied in name.parents[:-1]:
        with suppress(OSError), open_folder((root / emptied).parent) as folder:
            os.rmdir(emptied.name, dir_fd=folder)


def copy(source: Path, target: Path, new_folders: int = 0) -> bool:
    """Copy a file or a link, and return whether it was one. No link is followed."""
    with open_folder(source.parent) as source_folder:
        status = os.lstat(source.name, dir_fd=source_folder)
        if not (stat.S_ISLNK(status.st_mode) or stat.S_ISREG(status.st_mode)):
            return False
        with open_folder(target.parent, make=new_folders) as target_folder:
            if stat.S_ISLNK(status.st_mode):
                os.symlink(os.readlink(source.name, dir_fd=source_folder), target.name, dir_fd=target_folder)
                return True
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            handle = os.open(target.name, flags, status.st_mode & 0o777, dir_fd=target_folder)
            with open(handle, "wb") as written, open_leaf(source_folder, source.name) as original:
                shutil.copyfileobj(original, written)
                written.flush()
                # Git trusts an index's entries only if they are older than the index itself.
                os.utime(handle, ns=(status.st_atime_ns, status.st_mtime_ns))
    return True


def files_under(
    root: Path, name: Path, is_left_out: Callable[[Path], bool] = lambda name: False
) -> Iterator[tuple[Path, os.stat_result]]:
    """Yield the files at or under a name, following no link."""
    with suppress(FileNotFoundError):
        status = os.lstat(root / name)
        if is_left_out(name):
            return
        if not stat.S_ISDIR(status.st_mode):
            yield name, status
            return
        for child in os.listdir(root / name):
            yield from files_under(root, name / child, is_left_out)


def delete_folder(folder: Path) -> None:
    """Delete a folder, even with the read-only folders that some tools leave in it."""
    for parent, folders, _ in os.walk(folder):
        for name in folders:
            inner = Path(parent, name)
            if not inner.is_symlink() and not os.access(inner, os.R_OK | os.W_OK | os.X_OK):
                with suppress(OSError):
                    inner.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
