"""Records what a turn changes. A recording that fails never fails the turn, and never passes for "no changes"."""

import logging
import shutil
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError
from django.utils import timezone

from review_app import attribution, card, journal, store
from review_app.access import Access
from review_app.card import Changes
from review_app.locks import recording_lock
from review_app.models import ChangedFile, ChangeSet, Coverage, FileWrite, Kind
from review_app.snapshots import manifest, repository, snapshot
from review_app.snapshots.names import list_names
from review_app.snapshots.snapshot import Progress
from review_app.state import State

__all__ = ["begin", "finish", "list_names", "open_change_set", "warm"]

log = logging.getLogger(__name__)

ONLY_FILE_STEPS = "Only changes made by file steps are listed; changes made by commands may be missing."


def open_change_set(owner_id: int, chat_key: UUID, access: Access) -> ChangeSet:
    return ChangeSet.objects.create(owner_id=owner_id, chat_key=chat_key, workspace=access.workspace)


def warm(owner_id: int, access: Access, progress: Progress | None = None) -> bool:
    """Reads a workspace ahead of its first turn. False if it did not finish; the next call goes on from there."""
    root = repository.find_root(access)
    if root is None or not shutil.which("git"):
        return True
    try:
        with store.holding():
            snapshot.take(owner_id, root, access, manifest.newest(owner_id, root), progress=progress)
    except Exception as error:
        log.warning("workspace-changes: could not finish reading %s: %r", root, error)
        return False
    finally:
        _tidy(owner_id, root)
    return True


def begin(change_set: ChangeSet, access: Access) -> None:
    """Takes the start snapshot."""
    try:
        with recording_lock(change_set.pk), store.holding():
            change_set.refresh_from_db()
            if change_set.coverage == Coverage.PENDING:
                _take_start(change_set, access)
                change_set.save(update_fields=["root", "begun", "start", "coverage", "problem"])
    except Exception as error:
        _could_not_save(change_set, error)


def finish(change_set: ChangeSet, access: Access, *, journal_only: bool = False) -> None:
    """Takes the end snapshot and writes the card. With `journal_only`, the folder's present state is not consulted."""
    try:
        with recording_lock(change_set.pk), store.holding():
            change_set.refresh_from_db()
            if change_set.finished is None:
                _save_card(change_set, _changes(change_set, access, journal_only))
    except Exception as error:
        _could_not_save(change_set, error)
    if change_set.root:
        _tidy(change_set.owner_id, change_set.root)


def _take_start(change_set: ChangeSet, access: Access) -> None:
    root = change_set.root = repository.find_root(access)
    change_set.coverage, change_set.begun = Coverage.FILE_STEPS, timezone.now()
    if not shutil.which("git"):
        log.warning("workspace-changes: git is unavailable; only file-tool edits are summarized")
        change_set.problem = f"Git is not available on this computer. {ONLY_FILE_STEPS}" if root else ""
    elif root is None:
        _note_outside_git(access.workspace)
    else:
        try:
            last = manifest.newest(change_set.owner_id, root)
            change_set.start = snapshot.take(change_set.owner_id, root, access, last).manifest
            change_set.coverage = Coverage.REPOSITORY
        except Exception as error:
            _snapshot_failed(change_set, error)


def _changes(change_set: ChangeSet, access: Access, journal_only: bool) -> Changes:
    writes = FileWrite.objects.filter(change_set=change_set)
    journal.settle(writes)
    own = attribution.by_path(writes)
    if change_set.coverage == Coverage.PENDING:
        change_set.root, change_set.coverage = repository.find_root(access), Coverage.FILE_STEPS
        if change_set.root:
            change_set.problem = f"The turn ended before Oda had read the folder. {ONLY_FILE_STEPS}"
    if journal_only and change_set.coverage != Coverage.NOTHING:
        change_set.coverage = Coverage.FILE_STEPS
        change_set.problem = f"Oda stopped during this turn, too long ago to compare the folder. {ONLY_FILE_STEPS}"

    changes: Changes = {}
    at_start: dict[Path, State] = {}
    if change_set.root and change_set.coverage == Coverage.REPOSITORY:
        try:
            start = manifest.load(change_set.start_id)
            if start is None:
                raise LookupError("the record of the turn's start is gone")
            end = snapshot.take(change_set.owner_id, change_set.root, access, start, keep_known=True)
            changes, at_start = snapshot.differences(start, end, own)
        except Exception as error:
            _snapshot_failed(change_set, error)
    if change_set.coverage == Coverage.NOTHING:
        return {}
    changes = {path: states for path, states in changes.items() if access.may_read(path)}
    changes = attribution.without_others_writes(change_set, changes, own)
    return attribution.with_own_writes(change_set, access, changes, own, at_start, look=not journal_only)


def _save_card(change_set: ChangeSet, changes: Changes) -> None:
    rows = list(card.describe(change_set.owner_id, change_set.workspace, changes))
    if uncounted := sum(row.kind == Kind.TEXT and row.hunks is None for row in rows):
        files = "1 changed file" if uncounted == 1 else f"{uncounted} changed files"
        note = f"The contents of {files} could not be kept, so the line totals are incomplete."
        change_set.problem = f"{change_set.problem} {note}".strip()
    leftovers = ChangedFile.objects.filter(change_set=change_set)  # From an attempt that was killed.
    if leftovers.exists():
        leftovers.delete()
    card.save_rows(change_set, rows)
    change_set.start, change_set.finished = None, timezone.now()
    change_set.total_files = len(rows)
    change_set.added = sum(row.added or 0 for row in rows)
    change_set.removed = sum(row.removed or 0 for row in rows)
    change_set.save(
        update_fields=["root", "start", "coverage", "problem", "finished", "total_files", "added", "removed"]
    )


def _snapshot_failed(change_set: ChangeSet, error: Exception) -> None:
    if isinstance(error, TimeoutError):
        limit = f"{settings.ODA_SNAPSHOT_SECONDS:g} seconds"
        log.warning("workspace-changes: reading %s took more than %s; no changes recorded", change_set.root, limit)
        change_set.coverage = Coverage.NOTHING
        change_set.problem = (
            f"Reading the folder took more than {limit}, so this turn’s changes were not recorded. "
            "A rewind can still restore what its file steps changed."
        )
    else:
        log.warning("workspace-changes: could not read %s: %s", change_set.root, error, exc_info=True)
        change_set.coverage = Coverage.FILE_STEPS
        change_set.problem = f"Oda could not read the folder ({error}). {ONLY_FILE_STEPS}"


def _could_not_save(change_set: ChangeSet, error: Exception) -> None:
    log.warning("workspace-changes: durable summaries unavailable: %s", error, exc_info=True)
    change_set.problem = f"Oda could not save its record of this turn’s changes ({error}). Files may have changed."
    with suppress(DatabaseError):
        ChangeSet.objects.filter(pk=change_set.pk, finished=None).update(problem=change_set.problem)


def _tidy(owner_id: int, root: Path) -> None:
    with suppress(DatabaseError):  # Pruning gets another chance at them.
        manifest.drop_superseded(owner_id, root)


@lru_cache(maxsize=256)
def _note_outside_git(workspace: Path) -> None:
    log.warning("workspace-changes: %s is not in a git repository; only file-tool edits are summarized", workspace)
