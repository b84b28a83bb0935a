"""Tells which command made a change from when it happened. The system stamps each, and no program can set that."""

import os
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from django.utils import timezone

from review_app.models import HIDDEN_PARTS, CommandRun, GitPart
from review_app.recording.safety.changes import Change

# Some file systems keep times in steps of up to two seconds.
COARSE_SECONDS = 2
# The kernel's clock for files lags by up to this much.
CLOCK_STEP = 0.01
JUST_AFTER = timedelta(seconds=1)


class Timing:
    """For the changes that one scan found."""

    def __init__(self, commands: Sequence[CommandRun], last_scan: datetime, this_scan: datetime) -> None:
        """`commands` are those that ran in between, newest first."""
        self._commands = commands
        self._last_scan = last_scan.timestamp()
        self._this_scan = this_scan
        self._git_moved: dict[Path | None, float] = {}

    def note_git_files(self, changes: Sequence[Change]) -> None:
        """Note each repository's latest change. The index counts only by itself, since editors refresh it unasked."""
        by_files: dict[Path | None, float] = {}
        by_index: dict[Path | None, float] = {}
        for change in changes:
            if change.git_part in (*HIDDEN_PARTS, GitPart.SETTING):
                latest = by_index if change.name_in_git.endswith(b"index") else by_files
                latest[change.git_root] = max(latest.get(change.git_root, 0), self._changed_at(change.path))
        self._git_moved = by_index | by_files

    def command_behind(self, change: Change) -> CommandRun | None:
        if not self._commands or change.is_foreign:
            return None
        return command_at(self._git_moved.get(change.git_root) or self._changed_at(change.path), self._commands)

    def _changed_at(self, path: Path) -> float:
        """A file that came with a renamed folder keeps its own time, so that folder's counts."""
        if not os.path.lexists(path):
            return self._deleted_at(path)
        for place in (path, *path.parents):
            changed = last_changed(place)
            if changed >= self._last_scan - (COARSE_SECONDS if changed.is_integer() else CLOCK_STEP):
                return changed
        return 0.0

    def _deleted_at(self, path: Path) -> float:
        """A deletion leaves only its folder's time, which the next file that is saved there overwrites."""
        changed = last_changed(path)
        ended = self._commands[0].ended if self._commands else None
        if ended and self._this_scan - ended < JUST_AFTER:
            return min(changed, ended.timestamp())
        return changed


def command_at(moment: float, commands: Sequence[CommandRun]) -> CommandRun | None:
    slack = COARSE_SECONDS if moment.is_integer() else 0
    for command in commands:
        if command.started.timestamp() - slack <= moment <= (command.ended or timezone.now()).timestamp():
            return command
    return None


def last_changed(path: Path) -> float:
    """Return when a file last changed or, for one that is gone, the nearest folder above it."""
    for place in (path, *path.parents):
        try:
            return place.lstat().st_ctime
        except OSError:
            continue
    return 0.0
