"""The one rule for what a chat may read and write. File tools, commands, previews and restores all obey it."""

from dataclasses import dataclass
from pathlib import Path

from review_app.errors import Refusal


class Denied(Refusal):
    def __init__(self, mode: str) -> None:
        super().__init__(f"[sandbox: file access denied under {mode} mode]")


@dataclass(frozen=True)
class Access:
    """Every path here, and every path asked about, is absolute and free of symlinks."""

    mode: str
    workspace: Path
    temporary: tuple[Path, ...]
    """The temporary area; the first folder is the one that commands get as TMPDIR."""
    writable: tuple[Path, ...] | None
    """None means anywhere."""
    protected: tuple[Path, ...] = ()
    """Read-only, even inside a writable folder."""
    readable: tuple[Path, ...] | None = None
    """None means all that the server's user can read."""
    hidden: tuple[Path, ...] = ()
    """Neither read nor written, even inside a readable or writable folder."""
    network: bool = True

    def may_read(self, path: Path) -> bool:
        return not _within(path, self.hidden) and (self.readable is None or _within(path, self.readable))

    def may_write(self, path: Path) -> bool:
        return not _within(path, self.hidden + self.protected) and (
            self.writable is None or _within(path, self.writable)
        )


def _within(path: Path, folders: tuple[Path, ...]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
