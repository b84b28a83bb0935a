"""Finds the files that are no longer as the version on screen left them."""

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from django.db.models import Aggregate, Max, Min, QuerySet

from review_app import disk
from review_app.access import Access
from review_app.files import display
from review_app.models import ChangedFile, ChangeSet, FileWrite, Kind, Restore
from review_app.state import State

RECENT_ROWS = 300
"""Only the files in this many of the latest changes are looked at, on this version's path and off it."""

Row = TypeVar("Row", ChangedFile, FileWrite)


def differing(
    change_sets_on_path: QuerySet[ChangeSet],
    other_change_sets: QuerySet[ChangeSet],
    restores_on_path: QuerySet[Restore],
    access: Access,
) -> list[str]:
    rows = ChangedFile.objects.exclude(kind=Kind.REPOSITORY).defer("hunks")
    own = rows.filter(change_set__in=change_sets_on_path.values("pk"))
    others = rows.filter(change_set__in=other_change_sets.values("pk"))
    restored = FileWrite.objects.filter(restored_file__restore__in=restores_on_path.values("pk"))
    steps = FileWrite.objects.filter(change_set__in=change_sets_on_path.values("pk"))
    keys = {
        key
        for some in (own, others, restored)
        for key in some.order_by("-pk").values_list("key", flat=True)[:RECENT_ROWS]
    }
    if not keys:
        return []

    events: list[tuple[datetime, Path, State]] = [
        (row.change_set.finished or row.change_set.created, row.path, row.after)
        for row in _per_file(own, keys, Max("pk")).select_related("change_set").defer("hunks")
    ]
    for writes in (steps, restored):
        events += [(write.created, write.path, write.after) for write in _per_file(writes, keys, Max("pk"))]
    # A file that only other versions changed should be as the first of them found it.
    expected = {row.path: row.before for row in _per_file(others, keys, Min("pk")).defer("hunks")}
    expected |= {path: state for _, path, state in sorted(events)}
    return sorted(display(access.workspace, path) for path, state in expected.items() if _differs(access, path, state))


def _per_file(rows: QuerySet[Row], keys: Collection[str], pick: Aggregate) -> QuerySet[Row]:
    picked = rows.filter(key__in=keys).order_by().values("key").annotate(picked=pick).values("picked")
    return rows.model.objects.filter(pk__in=picked)


def _differs(access: Access, path: Path, expected: State) -> bool:
    if not access.may_read(path):
        return False
    try:
        now, _ = disk.look(path)
    except NotADirectoryError:
        return expected.exists
    except OSError:
        return False
    if not now.is_file and not now.is_link:
        return expected.exists
    return not now.same_bytes(expected) if now.was_read == expected.was_read else now.size != expected.size
