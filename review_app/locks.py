"""Locks between Oda's threads and processes. The system releases one when its holder dies."""

import fcntl
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from django.conf import settings

from review_app.state import path_key


def path_lock(path: Path) -> AbstractContextManager[None]:
    """Paths share 256 locks, so never take a second while holding one."""
    return _lock(f"path-{path_key(path)[:2]}")


def restore_lock(restore_id: int) -> AbstractContextManager[None]:
    return _lock(f"restore-{restore_id % 64}")


@contextmanager
def _lock(name: str) -> Iterator[None]:
    folder = settings.ODA_DATA_DIR / "locks"
    folder.mkdir(exist_ok=True)
    with (folder / name).open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
