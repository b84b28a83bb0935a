"""Turns pairs of states into the rows and totals of a change set."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.db.models import Count, Sum

from review_app import store
from review_app.access import Access
from review_app.compare import compare, is_binary
from review_app.files import display
from review_app.models import ChangedFile, ChangeSet, Coverage, FileWrite, Kind, Status
from review_app.state import REPOSITORY, State, digest, path_key

log = logging.getLogger(__name__)

Changes = dict[Path, tuple[State, State]]
# Stands for a nested repository that a file step wrote in: the card names the folder, never what is inside.
WRITTEN_INSIDE = State(REPOSITORY, 0, digest(b"before")), State(REPOSITORY, 0, digest(b"after"))


def describe(owner_id: int, workspace: Path, changes: Changes) -> Iterator[ChangedFile]:
    """Unsaved rows for the paths whose two states differ."""
    paths = sorted((path for path, (before, after) in changes.items() if not before.same(after)), key=os.fsencode)
    for batch in store.batches(paths, 25):
        wanted = [state for path in batch if _kind_by_state(*changes[path]) is None for state in changes[path]]
        contents = store.fetch_many(owner_id, wanted)
        for path in batch:
            yield row_for(workspace, path, *changes[path], contents)


def row_for(workspace: Path, path: Path, before: State, after: State, contents: dict[str, bytes]) -> ChangedFile:
    status = Status.CREATED if not before.exists else Status.MODIFIED if after.exists else Status.DELETED
    row = ChangedFile(
        path=path, key=path_key(path), name=display(workspace, path), status=status.value, before=before, after=after
    )
    old, new = contents.get(before.digest), contents.get(after.digest)
    binary = is_binary(old or b"") or is_binary(new or b"")
    row.kind = (_kind_by_state(before, after) or (Kind.BINARY if binary else Kind.TEXT)).value
    if row.kind == Kind.TEXT and old is not None and new is not None:
        try:
            comparison = compare(old, new)
        except Exception:
            log.exception("workspace-changes: could not compare %s", row.name)
        else:
            row.hunks, row.timed_out = comparison.hunks, comparison.timed_out
            row.added, row.removed = comparison.added, comparison.removed
    return row


def _kind_by_state(before: State, after: State) -> Kind | None:
    if before.is_repository or after.is_repository:
        return Kind.REPOSITORY
    return Kind.TOO_LARGE if max(before.size, after.size) > settings.ODA_COMPARE_BYTES else None


def listed_as(change_set: ChangeSet, access: Access, path: Path) -> Path | None:
    """Where a file step's write shows on the card: as itself, as the nested repository around it, or nowhere."""
    root = change_set.root
    if path.is_relative_to(settings.ODA_DATA_DIR.resolve()):
        return None
    if root and path.is_relative_to(root):
        inner_folders = path.parents[: len(path.parts) - len(root.parts) - 1]
        return next((folder for folder in reversed(inner_folders) if os.path.lexists(folder / ".git")), path)
    temporary = any(path.is_relative_to(folder) for folder in access.temporary)
    return None if temporary and not path.is_relative_to(change_set.workspace) else path


def add_late_write(change_set: ChangeSet, access: Access, write: FileWrite) -> None:
    """Brings a finished card up to date. The caller holds the path's lock."""
    path = listed_as(change_set, access, write.path)
    if path is None or change_set.coverage == Coverage.NOTHING:
        return
    listed = ChangedFile.objects.filter(change_set=change_set, key=path_key(path))
    before, after = (write.before, write.after) if path == write.path else WRITTEN_INSIDE
    before = listed.values_list("before", flat=True).first() or before
    rows = list(describe(change_set.owner_id, change_set.workspace, {path: (before, after)}))
    with transaction.atomic():
        ChangeSet.objects.select_for_update().get(pk=change_set.pk)
        listed.delete()
        save_rows(change_set, rows)
        update_totals(change_set)


def save_rows(change_set: ChangeSet, rows: list[ChangedFile]) -> None:
    for row in rows:
        row.change_set = change_set
    for batch in store.batches(rows):
        ChangedFile.objects.bulk_create(batch, ignore_conflicts=True)


def update_totals(change_set: ChangeSet) -> None:
    totals = ChangedFile.objects.filter(change_set=change_set).aggregate(
        total_files=Count("pk"), added=Sum("added", default=0), removed=Sum("removed", default=0)
    )
    ChangeSet.objects.filter(pk=change_set.pk).update(**totals)
