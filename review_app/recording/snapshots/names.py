"""The names of a workspace's files, for completion."""

import os
import time
from collections import deque
from contextlib import suppress
from itertools import islice
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.repository import layout, listing
from review_app.repository.running import GitFailed

LISTING_SECONDS = 5
WALK_ENTRIES = 50_000
SKIPPED_FOLDERS = {"node_modules", "__pycache__", "venv"}


def list_names(access: Access) -> list[str]:
    """Relative to the workspace and sorted, without ignored files. Bytes that are not UTF-8 read `\\xNN`."""
    names: list[bytes] = []
    if root := layout.find_root(access):
        with suppress(OSError, GitFailed):
            names = _listed(root, access)
    # A workspace that the repository around it ignores still has files worth naming.
    return [name.decode(errors="backslashreplace") for name in sorted(names or _walked(access))]


def _listed(root: Path, access: Access) -> list[bytes]:
    with listing.start_listing(root, access, time.monotonic() + LISTING_SECONDS, without_deleted=True) as pending:
        names, _ = pending.result()
    prefix = b"" if root == access.workspace else os.fsencode(access.workspace.relative_to(root)) + b"/"
    return [name[len(prefix) :] for name in names if name.startswith(prefix)]


def _walked(access: Access) -> list[bytes]:
    """Shallow folders first, so that the limit costs the files least likely to be wanted."""
    names: list[bytes] = []
    folders = deque([(access.workspace, b"")])
    room = WALK_ENTRIES
    data_folder = settings.ODA_DATA_DIR.resolve()
    while folders and room:
        folder, prefix = folders.popleft()
        if folder == data_folder or not access.may_read(folder):
            continue
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in islice(entries, room):
                room -= 1
                name = prefix + os.fsencode(entry.name)
                if not entry.is_dir(follow_symlinks=False):
                    names.append(name)
                elif not entry.name.startswith(".") and entry.name not in SKIPPED_FOLDERS:
                    folders.append((folder / entry.name, name + b"/"))
    return names
