"""What `read` gives for a folder."""

import os
from pathlib import Path

from review_app.access import Access, Denied
from review_app.storage.files import display, explained, open_folder


def names_in(access: Access, folder: Path) -> list[str]:
    """In order of name. A folder's name ends with a slash."""
    if not access.may_read(folder):
        raise Denied(access.mode)
    with explained(access, folder, "read"), open_folder(folder) as passage:
        # That handle can only be passed through, not listed.
        handle = os.open(".", os.O_RDONLY | os.O_DIRECTORY, dir_fd=passage)
        try:
            with os.scandir(handle) as entries:
                return sorted(_name_of(folder, entry) for entry in entries if access.may_read(folder / entry.name))
        finally:
            os.close(handle)


def _name_of(folder: Path, entry: os.DirEntry[str]) -> str:
    name = display(folder, folder / entry.name)
    if entry.is_dir(follow_symlinks=False):
        return f"{name}/"
    return name
