"""The three-way merge of one file. It reads no repository, so no merge driver runs."""

import stat
import subprocess
from dataclasses import dataclass
from functools import cached_property

from review_app.compare import is_binary
from review_app.state import ABSENT, State
from review_app.storage import plain_git
from review_app.storage.scratch import private_folder

FOLDER_LABEL = "the workspace's folder"
WORKTREE_LABEL = "this worktree"
MARKER = b"<" * 7 + f" {FOLDER_LABEL}".encode()
MOST_CONFLICTS = 127
"""Past this, the exit code of `git merge-file` means an error."""


@dataclass(frozen=True)
class File:
    mode: int = 0
    content: bytes = b""

    @cached_property
    def state(self) -> State:
        return State.of(self.content, self.mode) if self.mode else ABSENT

    @property
    def is_text(self) -> bool:
        return self.state.is_file and not is_binary(self.content)


@dataclass(frozen=True)
class Conflict:
    reason: str
    marked: bytes | None = None
    """Both sides between git's markers, if they are text."""
    worktrees_can_win: bool = True


def merge(base: File, folder: File, worktree: File) -> File | Conflict:
    """What the folder's file becomes."""
    if _has_markers(worktree) and not _has_markers(folder):
        return Conflict("it still has conflict markers in the worktree", worktrees_can_win=False)
    if base.is_text and folder.is_text:
        base, worktree = _with_line_endings_of(folder, base, worktree)
    if worktree.state.same(base.state) or worktree.state.same(folder.state):
        return folder
    if folder.state.is_file and worktree.state.is_file:
        return _merge_files(base, folder, worktree)
    if folder.state.same(base.state):
        return worktree
    if not worktree.state.exists:
        return Conflict("deleted in the worktree, and changed in your folder")
    if not folder.state.exists:
        return Conflict("changed in the worktree, and missing from your folder")
    return Conflict("changed on both sides, and a link on at least one")


def _has_markers(file: File) -> bool:
    return file.content.startswith(MARKER) or b"\n" + MARKER in file.content


def _with_line_endings_of(folder: File, base: File, worktree: File) -> tuple[File, File]:
    """Git may have checked the file out with other line endings than the folder's copy has."""
    wanted = _line_ending(folder)
    checked_out = _line_ending(base)
    if not wanted or not checked_out or wanted == checked_out:
        return base, worktree
    base = File(base.mode, base.content.replace(checked_out, wanted))
    if worktree.is_text and _line_ending(worktree) == checked_out:
        worktree = File(worktree.mode, worktree.content.replace(checked_out, wanted))
    return base, worktree


def _line_ending(file: File) -> bytes:
    """Empty unless all its lines end alike."""
    feeds = file.content.count(b"\n")
    pairs = file.content.count(b"\r\n")
    if not feeds or 0 < pairs < feeds:
        return b""
    return b"\r\n" if pairs else b"\n"


def _merge_files(base: File, folder: File, worktree: File) -> File | Conflict:
    mode = _merged_mode(base, folder, worktree)
    if folder.state.same_bytes(base.state):
        return File(mode, worktree.content)
    if worktree.state.same_bytes(base.state) or worktree.state.same_bytes(folder.state):
        return File(mode, folder.content)
    if any(is_binary(file.content) for file in (base, folder, worktree)):
        return Conflict("a binary file that changed on both sides")
    with private_folder() as private:
        for name, file in {"folder": folder, "base": base, "worktree": worktree}.items():
            (private / name).write_bytes(file.content)
        labels = ["-L", FOLDER_LABEL, "-L", "base", "-L", WORKTREE_LABEL]
        command = ["git", "merge-file", "--stdout", *labels, "folder", "base", "worktree"]
        done = subprocess.run(command, cwd=private, env=plain_git.environment(private), capture_output=True)
    if done.returncode == 0:
        return File(mode, done.stdout)
    if 0 < done.returncode <= MOST_CONFLICTS:
        return Conflict("the same lines changed on both sides", done.stdout)
    return Conflict("changed on both sides, and git could not merge it")


def _merged_mode(base: File, folder: File, worktree: File) -> int:
    """As in git, only the executable bit is a change. The folder's other permissions stay."""
    if worktree.state.git_mode in (base.state.git_mode, folder.state.git_mode):
        return folder.mode
    if worktree.mode & stat.S_IXUSR:
        executable_by_its_readers = (folder.mode & 0o444) >> 2
        return folder.mode | executable_by_its_readers
    return folder.mode & ~0o111
