"""Asks git what a repository's objects hold, from a private git folder."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from review_app.access import Access
from review_app.errors import Refusal
from review_app.repository import layout, private_git
from review_app.repository.running import Git, GitFailed


def is_complete(root: Path, access: Access, objects: Iterable[bytes]) -> bool:
    """Return whether the repository has these objects and all that they lead to. In doubt, it has."""
    # A partial clone leaves files out on purpose.
    is_partial = any((layout.common_folder(root) / "objects" / "pack").glob("*.promisor"))
    missing = "--missing=allow-any" if is_partial else "--missing=error"
    try:
        with _reading(root, access) as git:
            git.run("rev-list", "--objects", "--quiet", missing, "--stdin", stdin=_as_lines(objects))
    except GitFailed:
        return False
    except (Refusal, OSError):
        return True
    return True


def count_commits(root: Path, access: Access, tip: bytes, *, outside: Iterable[bytes]) -> int | None:
    """Return how many commits `tip` leads to and none of `outside` does, or None if git cannot tell."""
    asked = _as_lines([tip, *(b"^" + other for other in outside if other)])
    try:
        with _reading(root, access) as git:
            git.run("cat-file", "-e", tip.decode())
            return int(git.line("rev-list", "--count", "--ignore-missing", "--stdin", stdin=asked))
    except (Refusal, OSError):
        return None


@contextmanager
def _reading(root: Path, access: Access) -> Iterator[Git]:
    objects = layout.readable_objects(root, access)
    with private_git.empty(root, time.monotonic() + settings.ODA_SNAPSHOT_SECONDS) as private:
        if shallow := layout.read_small(layout.common_folder(root) / "shallow"):
            private.write("shallow", shallow)
        yield private.git.with_variables(GIT_OBJECT_DIRECTORY=str(objects))


def _as_lines(names: Iterable[bytes]) -> bytes:
    return b"".join(name + b"\n" for name in names)
