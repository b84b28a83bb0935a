"""How a version of a chat left each file, and which files are no longer so."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.db.models import Max, QuerySet

from review_app.access import Access
from review_app.diffs import file_history
from review_app.diffs.file_history import Event
from review_app.models import ChangedFile, ChangeSet, FileWrite, Restore, Sighting
from review_app.state import State, path_key
from review_app.storage import disk

RECENT_ROWS = 300
"""`differing` looks only at the files in this many of the latest changes, on the version's path and off it."""


@dataclass(frozen=True)
class VersionRecords:
    """All that is known of a chat's files, and the part of it that lies on one version's path."""

    change_sets: QuerySet[ChangeSet]
    restores: QuerySet[Restore]
    change_sets_on_path: QuerySet[ChangeSet]
    restores_on_path: QuerySet[Restore]


class Departure:
    """The moment at which a version left the folder: the end of its last turn, and its own restores since."""

    def __init__(self, records: VersionRecords) -> None:
        turns = records.change_sets_on_path
        self._ended: datetime | None = turns.aggregate(at=Max("finished"))["at"]
        self._turn_ids = set(turns.values_list("pk", flat=True))
        # Using a version's files does not change how it left them, and neither does a restore that was undone.
        lasting = records.restores_on_path.exclude(kind=Restore.Kind.USE).filter(undo_begun=None)
        self._restore_ids = set(lasting.values_list("pk", flat=True))

    def split(self, events: list[Event]) -> tuple[list[Event], list[Event]]:
        """A file's events up to the last that counts as the version's, and the later ones."""
        count = 0
        for place, event in enumerate(events, 1):
            if self._includes(event):
                count = place
        return events[:count], events[count:]

    def state_of(self, events: list[Event]) -> State:
        own, later = self.split(events)
        return own[-1].after if own else later[0].before

    def _includes(self, event: Event) -> bool:
        if event.change_set_id in self._turn_ids or event.restore_id in self._restore_ids:
            return True
        return self._ended is not None and event.at <= self._ended


def differing(records: VersionRecords, access: Access) -> dict[Path, State]:
    """Returns the files that have changed since the version's last turn, each as it is now."""
    keys = _recent_keys(records)
    if not keys:
        return {}
    departure = Departure(records)
    sightings = Sighting.objects.filter(change_set__in=records.change_sets_on_path.exclude(finished=None), key__in=keys)
    last_seen = {sighting.key: sighting for sighting in sightings.order_by("pk")}
    found = {}
    for path, events in file_history.load(records.change_sets, records.restores, keys).items():
        own, _ = departure.split(events)
        expected = departure.state_of(events)
        sighting = last_seen.get(path_key(path))
        if sighting and not (own and own[-1].at > sighting.created):
            expected = sighting.state
        if _is_a_file_on_cards(events) and (now := _if_different(access, path, expected)):
            found[path] = now
    return found


def note_sightings(change_set: ChangeSet, found: dict[Path, State]) -> None:
    """Notes how a turn found the files that differed. Once it has ended, that is how the version left them."""
    rows = [Sighting(change_set=change_set, key=path_key(path), state=state) for path, state in found.items()]
    Sighting.objects.bulk_create(rows)


def _recent_keys(records: VersionRecords) -> set[str]:
    on_path = records.change_sets_on_path.values("pk")
    keys: set[str] = set()
    for rows in (
        ChangedFile.objects.filter(change_set__in=on_path),
        ChangedFile.objects.filter(change_set__in=records.change_sets.values("pk")).exclude(change_set__in=on_path),
        FileWrite.objects.filter(
            restored_file__restore__in=records.restores_on_path.values("pk"), restored_file__git_part=""
        ),
    ):
        keys.update(rows.order_by("-pk").values_list("key", flat=True)[:RECENT_ROWS])
    return keys


def _is_a_file_on_cards(events: list[Event]) -> bool:
    return not any(event.is_safety_copy or event.before.is_repository or event.after.is_repository for event in events)


def _if_different(access: Access, path: Path, expected: State) -> State | None:
    if not access.may_read(path):
        return None
    try:
        now, _ = disk.read_file(path)
    except OSError:
        return None
    if now.exists and expected.exists and now.was_read != expected.was_read:
        return now if now.size != expected.size else None
    return None if now.same_bytes(expected) else now
