"""Merges one file for an apply: its kind, mode, line endings and lines."""

import stat
from dataclasses import dataclass
from functools import cached_property

from review_app import line_merge
from review_app.compare import compare, is_binary
from review_app.state import ABSENT, State

LABELS = (b"the workspace's folder", b"this worktree")
MARKER = line_merge.OUR_MARKER + b" " + LABELS[0]


@dataclass(frozen=True)
class FileContent:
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


def merge(base: FileContent, folder: FileContent, worktree: FileContent) -> FileContent | Conflict:
    """Return what the folder's file becomes."""
    if _has_markers(worktree) and not _has_markers(folder):
        return Conflict("it still has conflict markers in the worktree", worktrees_can_win=False)
    if base.is_text and folder.is_text:
        if worktree.is_text and _line_ending(worktree) == _line_ending(base):
            worktree = in_line_endings_of(folder, worktree)
        base = in_line_endings_of(folder, base)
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


def surviving(base: FileContent, changed: FileContent, current: FileContent, *, unedited: bool = False) -> FileContent:
    """Return `base` with as much of the change to `changed` as `current` still has: `unedited`, or in any form."""
    if current.state.same(changed.state):
        return changed
    if current.state.same(base.state) or not changed.state.exists:
        return base
    if not (base.is_text and changed.is_text and current.is_text):
        return base if unedited else changed
    base, current = (in_line_endings_of(changed, file) for file in (base, current))
    mode = changed.mode if current.state.git_mode == changed.state.git_mode else base.mode
    return FileContent(mode, line_merge.surviving(base.content, changed.content, current.content, unedited=unedited))


def counts(before: FileContent, after: FileContent) -> tuple[int, int] | None:
    """Return the lines added and removed, or None if the files differ at most by the line endings of a checkout."""
    if before.is_text and after.is_text:
        before = in_line_endings_of(after, before)
    if before.state.same(after.state):
        return None
    if is_binary(before.content) or is_binary(after.content):
        return 0, 0
    comparison = compare(before.content, after.content)
    return comparison.added, comparison.removed


def _has_markers(file: FileContent) -> bool:
    return file.content.startswith(MARKER) or b"\n" + MARKER in file.content


def in_line_endings_of(model: FileContent, file: FileContent) -> FileContent:
    """Convert the file, since git may have checked it out with other line endings than its model has."""
    wanted = _line_ending(model)
    checked_out = _line_ending(file)
    if not wanted or not checked_out:
        return file
    return FileContent(file.mode, file.content.replace(checked_out, wanted))


def _line_ending(file: FileContent) -> bytes:
    """Return the ending that all its lines have, or b""."""
    feeds = file.content.count(b"\n")
    pairs = file.content.count(b"\r\n")
    if not feeds or 0 < pairs < feeds:
        return b""
    return b"\r\n" if pairs else b"\n"


def _merge_files(base: FileContent, folder: FileContent, worktree: FileContent) -> FileContent | Conflict:
    mode = _merged_mode(base, folder, worktree)
    try:
        return FileContent(mode, line_merge.merge(base.content, folder.content, worktree.content, LABELS) or b"")
    except line_merge.Overlap as overlap:
        if overlap.marked is None:
            return Conflict("a binary file that changed on both sides")
        return Conflict("the same lines changed on both sides", overlap.marked)


def _merged_mode(base: FileContent, folder: FileContent, worktree: FileContent) -> int:
    """Return the folder's permissions with the merged executable bit, which as in git is all that counts."""
    if worktree.state.git_mode in (base.state.git_mode, folder.state.git_mode):
        return folder.mode
    if worktree.mode & stat.S_IXUSR:
        executable_by_its_readers = (folder.mode & 0o444) >> 2
        return folder.mode | executable_by_its_readers
    return folder.mode & ~0o111
