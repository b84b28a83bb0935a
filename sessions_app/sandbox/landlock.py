"""The access rule as Landlock rules, which can only allow: a folder is hidden by allowing all that lies around it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from review_app.access import Access, is_within
from sessions_app.sandbox import folder_owner
from sessions_app.sandbox.launch import LaunchSpec
from sessions_app.sandbox.launcher import EVERYTHING, FILE_RIGHTS, READ, READ_DIR

# Earlier kernels let any file be truncated.
OLDEST_ABI = 3
DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts")
SHARED_MEMORY = Path("/dev/shm")


def can_enforce(access: Access) -> bool:
    would_expose = any(is_within(hidden, _writable(access)) for hidden in access.hidden)
    return access.trusted and not would_expose


def confine(access: Access, argv: Sequence[str]) -> LaunchSpec:
    rules = [(Path("/"), READ_DIR)]
    rules += [(path, READ) for path in _all_but(access.hidden, Path("/"))]
    rules += [(Path(device), FILE_RIGHTS) for device in DEVICES]
    rules += [(folder, EVERYTHING) for folder in _writable(access) if access.may_read(folder)]
    kept = folder_owner.CAPABILITIES.values() if folder_owner.of(access) else ()
    return LaunchSpec(folder_owner.as_owner(access, argv), rules=rules, capabilities=sum(1 << bit for bit in kept))


def _writable(access: Access) -> tuple[Path, ...]:
    if not access.writable:
        return ()
    return (*access.writable, SHARED_MEMORY)


def _all_but(hidden: Sequence[Path], path: Path) -> Iterator[Path]:
    """The fewest paths that cover all of `path` but the hidden folders."""
    if not any(folder.is_relative_to(path) for folder in hidden):
        yield path
    elif path not in hidden and os.access(path, os.R_OK):
        for child in path.iterdir():
            yield from _all_but(hidden, child)
