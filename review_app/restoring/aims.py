"""What each file should become in a restore, and whose changes that would take back. Nothing here reads the disk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from uuid import UUID

from django.db.models import Q

from review_app.diffs import file_history
from review_app.diffs.drift import Departure, VersionRecords
from review_app.diffs.file_history import COMMANDS, By, Event
from review_app.models import ChangeSet, Restore
from review_app.state import State


class Doubt(IntEnum):
    """How likely it is that a file holds someone else's work, which putting it back would overwrite."""

    NONE = 0
    SLOW_COMMAND = 1
    SOMEONE_ELSE = 2


DOUBT_BY_AUTHOR = {By.SLOW_COMMAND: Doubt.SLOW_COMMAND, By.SOMEONE_ELSE: Doubt.SOMEONE_ELSE}


@dataclass(frozen=True)
class Aim:
    path: Path
    target: State
    source_id: int | None
    """The change set that keeps the target's bytes."""
    undone: list[Event]
    """The events that the restore is about."""
    last_known: State
    doubt: Doubt
    """About `last_known`. Anything else on disk is someone else's."""
    new_folders: int

    def involves(self, *authors: By) -> bool:
        return any(event.by in authors for event in self.undone)

    @property
    def is_repository(self) -> bool:
        return any(event.before.is_repository or event.after.is_repository for event in self.undone)

    @property
    def is_safety_copy(self) -> bool:
        return any(event.is_safety_copy for event in self.undone)

    @property
    def restores_mode(self) -> bool:
        """File steps never change a mode, so a `chmod` beside them is someone else's, and stays."""
        if not self.involves(By.STEP):
            return True
        return any(event.by in COMMANDS and event.before.git_mode != event.after.git_mode for event in self.undone)


def at_message(chat_key: UUID, change_sets: Sequence[ChangeSet]) -> list[Aim]:
    """The folder as it was before the first of these turns."""
    if not change_sets:
        return []
    turn_ids = {change_set.pk for change_set in change_sets}
    since = min(change_set.created for change_set in change_sets)
    # Turns shared with the chat that this one was branched from have that chat's key.
    known = ChangeSet.objects.filter(Q(chat_key=chat_key, created__gte=since) | Q(pk__in=turn_ids))
    restores = Restore.objects.filter(Q(created__gte=since) | Q(undo_begun__gte=since), chat_key=chat_key)
    return list(_before_turns(file_history.load(known, restores), turn_ids))


def _before_turns(histories: file_history.Histories, turn_ids: set[int]) -> Iterator[Aim]:
    made = file_history.folders_made(histories)
    for path, events in histories.items():
        undone = [event for event in events if event.change_set_id in turn_ids]
        if not undone:
            continue
        first = undone[0]
        target = _best_known(first.before, undone)
        doubt = _doubt_after(events[events.index(first) :], target, safe_states=[])
        new_folders = file_history.count_made_above(path, made)
        yield Aim(path, target, first.change_set_id, undone, events[-1].after, doubt, new_folders)


def as_version_left(records: VersionRecords) -> list[Aim]:
    histories = file_history.load(records.change_sets, records.restores)
    made = file_history.folders_made(histories)
    departure = Departure(records)
    aims = []
    for path, events in histories.items():
        own, later = departure.split(events)
        target = departure.state_of(events)
        source = own[-1] if own else later[0]
        # The version grew out of these states, so it loses nothing by replacing one of them.
        safe_states = [state for event in own for state in (event.before, event.after)]
        doubt = _doubt_after(later, target, safe_states)
        new_folders = file_history.count_made_above(path, made)
        aims.append(Aim(path, target, source.change_set_id, events, events[-1].after, doubt, new_folders))
    return aims


def _best_known(state: State, events: list[Event]) -> State:
    """A snapshot does not read every file, while a step reads whatever it replaces."""
    if state.was_read:
        return state
    return next((event.before for event in events[:2] if event.before.was_read and event.by == By.STEP), state)


def _doubt_after(events: list[Event], target: State, safe_states: list[State]) -> Doubt:
    """Follows a file from its target through its events."""
    known = {state.digest: Doubt.NONE for state in [target, *safe_states]}
    current = target
    doubt = Doubt.NONE
    for event in events:
        if event.before.was_read and current.was_read and not event.before.same_bytes(current):
            doubt = known[event.before.digest] = Doubt.SOMEONE_ELSE
        if event.before.same_bytes(target):
            doubt = known[target.digest] = Doubt.NONE
        if event.by == By.RESTORE:
            doubt = known.get(event.after.digest, Doubt.SOMEONE_ELSE)
        else:
            doubt = max(doubt, DOUBT_BY_AUTHOR.get(event.by, Doubt.NONE))
        current = event.after
        known[current.digest] = Doubt.NONE if current.same_bytes(target) else doubt
    return doubt
