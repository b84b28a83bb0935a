"""Keeps a checkout's safety copies within its budget: what is left out, and which old copies make way."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from review_app.models import FileWrite, RestoredFile, SafetyCopy, SeenChange
from review_app.models.restores import UNDO_PERIOD
from review_app.recording.safety.extent import key_of
from review_app.recording.snapshots import manifest
from review_app.storage import copies, store

# Each is a mount in the sandbox, and a line in the settings.
MOST_UNCOPIED = 100


class Amount(NamedTuple):
    size: int
    files: int

    def covers(self, other: "Amount") -> bool:
        return self.size >= other.size and self.files >= other.files

    def less(self, other: "Amount") -> "Amount":
        return Amount(self.size - other.size, self.files - other.files)


def whole() -> Amount:
    return Amount(settings.ODA_SAFETY_BYTES, settings.ODA_SAFETY_FILES)


def used(owner_id: int, *workspaces: Path) -> Amount:
    return Amount(*copies.usage(_copies_of(owner_id, *workspaces)))


def make_room(owner_id: int, workspace: Path, wanted: Amount) -> Amount:
    """Drop old copies until `wanted` fits the budget and the disk, or none can go. Return the room that there is."""
    room = _room(owner_id, workspace)
    if room.covers(wanted):
        return room
    horizon = store.horizon()
    leaving = []
    for copy_id, size in _spare_copies(owner_id, workspace):
        if room.covers(wanted):
            break
        leaving.append(copy_id)
        room = Amount(room.size + size, room.files + 1)
    copies.delete(leaving, horizon)
    return _room(owner_id, workspace)


def _room(owner_id: int, workspace: Path) -> Amount:
    left = whole().less(used(owner_id, workspace))
    return Amount(min(left.size, copies.room_on_disk()), left.files)


def _copies_of(owner_id: int, *workspaces: Path) -> QuerySet[SafetyCopy]:
    return SafetyCopy.objects.filter(owner_id=owner_id, checkout_key__in=[key_of(path) for path in workspaces])


def _spare_copies(owner_id: int, workspace: Path) -> Iterator[tuple[int, int]]:
    """Yield the id and size of each copy that may go: those that no rewind needs, and then the oldest.

    A file keeps its copy as it is now, and as it was before the last turn that changed it.
    """
    # In this order, since a scan that ends meanwhile hands a copy from a manifest to its rows.
    protected = manifest.all_stored_digests(owner_id) | _kept_for_undo(owner_id)
    changes = SeenChange.objects.filter(change_set__owner_id=owner_id, change_set__retired=False)
    needed_by: dict[str, int] = {}
    newest: dict[str, tuple[int, str]] = {}
    for key, turn, before in changes.order_by("pk").values_list("key", "change_set", "before").iterator():
        if before.exists and newest.get(key, (0, ""))[0] != turn:
            newest[key] = turn, before.digest
            needed_by[before.digest] = turn
    protected.update(digest for _, digest in newest.values())
    rows = _copies_of(owner_id, workspace).values_list("pk", "digest", "size")
    for copy_id, digest, size in sorted(rows, key=lambda row: (needed_by.get(row[1], 0), row[0])):
        if digest not in protected:
            yield copy_id, size


def _kept_for_undo(owner_id: int) -> set[str]:
    undoable = timezone.now() - UNDO_PERIOD
    replaced = FileWrite.objects.filter(owner_id=owner_id, created__gt=undoable).values_list("before", flat=True)
    planned = RestoredFile.objects.filter(restore__owner_id=owner_id, restore__finished=None)
    return {state.digest for state in (*replaced, *planned.values_list("target", flat=True))}


def as_few_paths(sizes: dict[bytes, int], workspace: Path) -> dict[str, int]:
    """Return the uncopied paths with their bytes. Where they are many, the fullest folders stand for what they hold."""
    top = os.fsencode(workspace)
    sizes = {path: size for path, size in sizes.items() if not _lies_in_another(path, sizes)}
    while len(sizes) > MOST_UNCOPIED:
        inside = Counter(folder for path in sizes for folder in _folders_above(path) if len(folder) > len(top))
        # The deepest of the fullest, since a folder above it would only close more.
        fullest = max(inside, key=lambda folder: (inside[folder], len(folder)), default=top)
        if inside[fullest] < 2:
            return {str(workspace): sum(sizes.values())}
        held = [path for path in sizes if path.startswith(fullest + b"/")]
        sizes[fullest] = sum(map(sizes.pop, held))
    return {os.fsdecode(path): size for path, size in sorted(sizes.items())}


def _lies_in_another(path: bytes, paths: dict[bytes, int]) -> bool:
    return any(folder in paths for folder in _folders_above(path))


def _folders_above(path: bytes) -> Iterator[bytes]:
    while path := path.rpartition(b"/")[0]:
        yield path
