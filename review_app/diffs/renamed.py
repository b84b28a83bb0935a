"""Joins a deleted file and the created one that it was moved to into one comparison."""

from collections.abc import Sequence
from pathlib import Path

from django.core.cache import cache

from review_app.diffs import ranges
from review_app.diffs.ranges import FileDiff
from review_app.errors import Refusal
from review_app.models import ChangedFile, ChangeSet, Status
from review_app.recording import card
from review_app.repository import renames
from review_app.state import digest
from review_app.storage import store

# Git compares each deleted file with each new one, from copies on disk.
MOST_FILES = 4000
MOST_BYTES = 64 * 1024 * 1024
CACHE_SECONDS = 3600


def one(change_sets: Sequence[ChangeSet], key: str) -> FileDiff:
    """Return the comparison of the file with that key, which may be either name of a renamed file."""
    diff = ranges.one(change_sets, key)
    deletions = ChangedFile.objects.filter(change_set__in=change_sets, status=Status.DELETED)
    if not _may_be_half(diff) or not deletions.exists():
        return diff
    return next((whole for whole in joined(ranges.combined(change_sets)) if whole.has_key(key)), diff)


def joined(diffs: list[FileDiff]) -> list[FileDiff]:
    """Return the comparisons with each renamed file as one, in the place of its new name."""
    halves = {diff.path: diff for diff in diffs if _may_be_half(diff)}
    size = sum(half.before.size + half.after.size for half in halves.values())
    if len({half.status for half in halves.values()}) < 2 or len(halves) > MOST_FILES or size > MOST_BYTES:
        return diffs
    # A review asks again for each file that it shows.
    name = digest(" ".join(half.fingerprint for half in halves.values()).encode())
    rows = cache.get_or_set(f"renames-{name}", lambda: _rows_by_old_path(halves), CACHE_SECONDS) or {}
    wholes = {row.path: _as_one(halves[old], halves[row.path], row) for old, row in rows.items()}
    return [wholes.get(diff.path, diff) for diff in diffs if diff.path not in rows]


def _may_be_half(diff: FileDiff) -> bool:
    side = diff.before if diff.status == Status.DELETED else diff.after
    return diff.status != Status.MODIFIED and diff.has_contents and side.is_file and side.size > 0


def _rows_by_old_path(halves: dict[Path, FileDiff]) -> dict[Path, ChangedFile]:
    deleted = {path: half.before for path, half in halves.items() if half.status == Status.DELETED}
    created = {path: half.after for path, half in halves.items() if half.status == Status.CREATED}
    contents: dict[str, bytes] = {}
    for batch in store.batches([*deleted.values(), *created.values()]):
        contents |= store.fetch_many(next(iter(halves.values())).owner_id, batch)
    sides = [
        {path: contents[state.digest] for path, state in side.items() if state.digest in contents}
        for side in (deleted, created)
    ]
    try:
        new_paths = renames.between(*sides)
    except Refusal:  # Without git, the halves are still the whole truth.
        return {}
    return {old: card.row_for(new.parent, new, deleted[old], created[new], contents) for old, new in new_paths.items()}


def _as_one(deleted: FileDiff, created: FileDiff, row: ChangedFile) -> FileDiff:
    row.name = created.name
    row.by_step = created.by_step
    whole = FileDiff(created.owner_id, row, scope=created.scope, change_set_ids=created.change_set_ids)
    whole.changed_between = deleted.changed_between or created.changed_between
    whole.renamed_from = deleted.path
    whole.old_name = deleted.name
    whole.halves = (deleted, created)
    return whole
