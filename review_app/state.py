"""What a path held at one moment."""

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

REPOSITORY = 0o160000
# The mode of a branch, the index or another part of git's state, which is recorded as if it were a file.
GIT_STATE = 0o170000
UNREAD = "~"


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def path_key(path: Path) -> str:
    """A short ASCII stand-in for a path, for indexes, forms and URLs."""
    return digest(os.fsencode(path))[:32]


class State(NamedTuple):
    mode: int
    """As in `st_mode`; REPOSITORY for a nested repository, and 0 when nothing was there."""
    size: int
    digest: str
    """Of the bytes or of a link's target. A file that was not read has UNREAD and a hash of its size and time."""

    @classmethod
    def of(cls, content: bytes, mode: int) -> "State":
        return cls(mode, len(content), digest(content))

    @classmethod
    def unread(cls, status: os.stat_result) -> "State":
        return cls(status.st_mode, status.st_size, UNREAD + digest(b"%d %d" % (status.st_size, status.st_mtime_ns))[1:])

    @classmethod
    def of_folder(cls, mode: int) -> "State":
        return cls(mode, 0, digest(b"a folder"))

    @property
    def is_folder(self) -> bool:
        """Whether it is a folder that was recorded for its own sake, whatever it holds."""
        return stat.S_ISDIR(self.mode) and self.was_read

    @property
    def exists(self) -> bool:
        return self.mode != 0

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_repository(self) -> bool:
        return self.mode == REPOSITORY

    @property
    def is_git_state(self) -> bool:
        return self.mode == GIT_STATE

    @property
    def was_read(self) -> bool:
        return not self.digest.startswith(UNREAD)

    @property
    def git_mode(self) -> int:
        if self.is_file:
            return 0o100755 if self.mode & stat.S_IXUSR else 0o100644
        return stat.S_IFMT(self.mode)

    def same_bytes(self, other: "State") -> bool:
        return self.digest == other.digest and stat.S_IFMT(self.mode) == stat.S_IFMT(other.mode)

    def same(self, other: "State") -> bool:
        """Like git, this counts the executable bit as a change and the other permissions as none."""
        return self.digest == other.digest and self.git_mode == other.git_mode


ABSENT = State(0, 0, "")
# These stand for a nested repository. A card names such a folder, and never what is inside it.
WRITTEN_INSIDE = State(REPOSITORY, 0, digest(b"before")), State(REPOSITORY, 0, digest(b"after"))
DISSOLVED = State(REPOSITORY, 0, digest(b"its git folder is gone, and its files are still there"))
# This stands for a folder that has no safety copy, and whose files were not listed.
UNCOPIED_FOLDER = State(stat.S_IFDIR, 0, UNREAD)

Changes = dict[Path, tuple[State, State]]
"""Each path's state before and after."""
