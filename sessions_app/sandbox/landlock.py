"""The access rule as Landlock rules, which can only allow: a folder is hidden by allowing all that lies around it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from review_app.access import Access
from sessions_app.sandbox.launch import launched
from sessions_app.sandbox.launcher import EVERYTHING, FILE_RIGHTS, READ, READ_DIR

# Earlier kernels let any file be truncated.
OLDEST_ABI = 3
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts")
SHARED_MEMORY = Path("/dev/shm")


def can_enforce(access: Access) -> bool:
    exposed = any(hidden.is_relative_to(folder) for hidden in access.hidden for folder in _writable(access))
    return access.readable is None and access.network and not exposed


def confine(access: Access, argv: Sequence[str]) -> list[str]:
    rules = [
        (Path("/"), READ_DIR),
        *((path, READ) for path in _around(Path("/"), access.hidden)),
        *((Path(device), FILE_RIGHTS) for device in DEVICES),
        *((folder, EVERYTHING) for folder in _writable(access) if access.may_read(folder)),
    ]
    return launched(argv, rules=rules)


def _writable(access: Access) -> tuple[Path, ...]:
    return (*access.writable, SHARED_MEMORY) if access.writable else ()


def _around(path: Path, hidden: Sequence[Path]) -> Iterator[Path]:
    if not any(folder.is_relative_to(path) for folder in hidden):
        yield path
    elif path not in hidden and os.access(path, os.R_OK):
        for child in path.iterdir():
            yield from _around(child, hidden)
