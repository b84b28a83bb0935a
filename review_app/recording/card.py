"""Turns pairs of states into the rows and totals of a change set."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Sum

from review_app.access import Access
from review_app.compare import compare, is_binary
from review_app.models import ChangedFile, ChangeSet, Coverage, FileWrite, Kind, SeenChange, Status
from review_app.state import WRITTEN_INSIDE, Changes, State, path_key
from review_app.storage import store
from review_app.storage.files import display

log = logging.getLogger(__name__)


def describe(owner_id: int, workspace: Path, changes: Changes) -> Iterator[ChangedFile]:
    """Unsaved rows for the paths whose two states differ."""
    differing = [path for path, (before, after) in changes.items() if not before.same(after)]
    differing.sort(key=os.fsencode)
    for batch in store.batches_by_size(differing, lambda path: _bytes_to_compare(*changes[path])):
        comparable = [path for path in batch if _kind_by_state(*changes[path]) is None]
        contents = store.fetch_many(owner_id, [state for path in comparable for state in changes[path]])
        for path in batch:
            yield row_for(workspace, path, *changes[path], contents)


def row_for(workspace: Path, path: Path, before: State, after: State, contents: dict[str, bytes]) -> ChangedFile:
    row = ChangedFile(path=path, key=path_key(path), name=display(workspace, path), before=before, after=after)
    old = contents.get(before.digest)
    new = contents.get(after.digest)
    row.status = status_of(before, after).value
    row.kind = (_kind_by_state(before, after) or _kind_by_contents(old, new)).value
    if row.kind == Kind.TEXT and old is not None and new is not None:
        _count_lines(row, old, new)
    return row


def status_of(before: State, after: State) -> Status:
    if not before.exists:
        return Status.CREATED
    return Status.MODIFIED if after.exists else Status.DELETED


def _count_lines(row: ChangedFile, old: bytes, new: bytes) -> None:
    try:
        comparison = compare(old, new)
    except Exception:
        log.exception("workspace-changes: could not compare %s", row.name)
        return
    row.hunks = comparison.hunks
    row.timed_out = comparison.timed_out
    row.added = comparison.added
    row.removed = comparison.removed


def _kind_by_state(before: State, after: State) -> Kind | None:
    if before.is_repository or after.is_repository:
        return Kind.REPOSITORY
    if max(before.size, after.size) > settings.ODA_COMPARE_BYTES:
        return Kind.TOO_LARGE
    return None


def _kind_by_contents(old: bytes | None, new: bytes | None) -> Kind:
    return Kind.BINARY if is_binary(old or b"") or is_binary(new or b"") else Kind.TEXT


def _bytes_to_compare(before: State, after: State) -> int:
    return 0 if _kind_by_state(before, after) else before.size + after.size


def listed_as(change_set: ChangeSet, access: Access, path: Path) -> Path | None:
    """Where a write shows on the card: as itself, as the nested repository around it, or nowhere."""
    root = change_set.root
    if path.is_relative_to(settings.ODA_DATA_DIR.resolve()):
        return None
    if root and path.is_relative_to(root):
        return path if change_set.is_plain_folder else _nested_repository_around(path, root) or path
    is_temporary = any(path.is_relative_to(folder) for folder in access.temporary)
    if is_temporary and not path.is_relative_to(change_set.workspace):
        return None
    return path


def _nested_repository_around(path: Path, root: Path) -> Path | None:
    depth = len(path.parts) - len(root.parts)
    for folder in reversed(path.parents[: depth - 1]):
        if os.path.lexists(folder / ".git"):
            return folder
    return None


def replace_rows(change_set: ChangeSet, changes: Changes) -> int:
    """Sets the totals too, for the caller to save. Returns how many text files' lines could not be counted."""
    rows = list(describe(change_set.owner_id, change_set.workspace, changes))
    leftovers = ChangedFile.objects.filter(change_set=change_set)  # From a process that was killed.
    if leftovers.exists():
        leftovers.delete()
    _save_rows(change_set, rows)
    change_set.total_files = len(rows)
    change_set.added = sum(row.added or 0 for row in rows)
    change_set.removed = sum(row.removed or 0 for row in rows)
    return sum(row.kind == Kind.TEXT and row.hunks is None for row in rows)


def add_late_changes(change_set: ChangeSet, access: Access, records: Sequence[FileWrite | SeenChange]) -> None:
    """Brings a finished card up to date with what a helper did afterwards."""
    if change_set.coverage == Coverage.NOTHING:
        return
    for batch in store.batches(records):
        changes = {}
        for record in batch:
            if listed := listed_as(change_set, access, record.path):
                changes[listed] = (record.before, record.after) if listed == record.path else WRITTEN_INSIDE
        _merge(change_set, changes)


def _merge(change_set: ChangeSet, changes: Changes) -> None:
    listed = ChangedFile.objects.filter(change_set=change_set, key__in=[path_key(path) for path in changes])
    for path, before in listed.values_list("path", "before"):
        changes[path] = before, changes[path][1]
    rows = list(describe(change_set.owner_id, change_set.workspace, changes))
    with transaction.atomic():
        ChangeSet.objects.select_for_update().get(pk=change_set.pk)
        listed.delete()
        _save_rows(change_set, rows)
        totals = ChangedFile.objects.filter(change_set=change_set).aggregate(
            total_files=Count("pk"), added=Sum("added", default=0), removed=Sum("removed", default=0)
        )
        ChangeSet.objects.filter(pk=change_set.pk).update(**totals)


def _save_rows(change_set: ChangeSet, rows: list[ChangedFile]) -> None:
    if not rows:
        return
    written_by_steps = set(FileWrite.objects.filter(change_set=change_set).values_list("key", flat=True))
    for row in rows:
        row.change_set = change_set
        row.by_step = row.key in written_by_steps
    for batch in store.batches(rows):
        ChangedFile.objects.bulk_create(batch, ignore_conflicts=True)
