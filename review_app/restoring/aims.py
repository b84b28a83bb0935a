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
from review_app.models import ChangeSet, Restore, SeenChange
from review_app.repository import git_state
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
    later: list[Event]
    """All events since the file was as the target, those of other versions and of restores too."""
    last_known: State
    new_folders: int
    safe_states: Sequence[State] = ()
    """The states that the target grew out of, so that nothing is lost by replacing one of them."""
    is_their_edit: bool = False
    """The target is what someone else saved after the message."""

    @property
    def doubt(self) -> Doubt:
        """About what the later events left. Anything else on disk is someone else's."""
        return doubt_after(self.later, self.target, self.safe_states)

    def involves(self, *authors: By) -> bool:
        return any(event.by in authors for event in self.undone)

    @property
    def is_repository(self) -> bool:
        return any(event.before.is_repository or event.after.is_repository for event in self.undone)

    @property
    def is_safety_copy(self) -> bool:
        return any(event.is_safety_copy for event in self.undone)

    @property
    def git_root(self) -> Path | None:
        """The repository whose state or git folder this is part of."""
        if git_state.PLACE in str(self.path):
            return git_state.root_and_name(self.path)[0]
        return next((event.git_root for event in self.undone if event.git_root), None)

    @property
    def git_part(self) -> str:
        return next((event.git_part for event in reversed(self.undone) if event.git_part), "")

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


def before_scan(change: SeenChange) -> list[Aim]:
    """The files that one scan found changed, as they were before."""
    found = SeenChange.objects.filter(change_set=change.change_set, created=change.created)
    paths = set(found.values_list("path", flat=True))
    change_sets = ChangeSet.objects.filter(pk=change.change_set_id)
    histories = {
        path: [event for event in events if event.at >= change.created and event.by != By.NOBODY]
        for path, events in file_history.load(change_sets, Restore.objects.none()).items()
        if path in paths
    }
    return list(_before_turns(histories, {change.change_set_id}))


def _before_turns(histories: file_history.Histories, turn_ids: set[int]) -> Iterator[Aim]:
    made = file_history.folders_made(histories)
    for path, events in histories.items():
        undone = [event for event in events if event.change_set_id in turn_ids]
        if not undone:
            continue
        first = undone[0]
        target = _best_known(first.before, undone)
        later = events[events.index(first) :]
        new_folders = file_history.count_made_above(path, made)
        yield Aim(path, target, first.change_set_id, undone, later, events[-1].after, new_folders)


def as_version_left(records: VersionRecords) -> list[Aim]:
    histories = file_history.load(records.change_sets, records.restores)
    made = file_history.folders_made(histories)
    departure = Departure(records)
    aims = []
    for path, events in histories.items():
        own, later = departure.split(events)
        target = departure.state_of(events)
        source = own[-1] if own else later[0]
        safe_states = [state for event in own for state in (event.before, event.after)]
        new_folders = file_history.count_made_above(path, made)
        aims.append(Aim(path, target, source.change_set_id, events, later, events[-1].after, new_folders, safe_states))
    return aims


def _best_known(state: State, events: list[Event]) -> State:
    """A snapshot does not read every file, while a step reads whatever it replaces."""
    if state.was_read:
        return state
    return next((event.before for event in events[:2] if event.before.was_read and event.by == By.STEP), state)


def doubt_after(events: list[Event], target: State, safe_states: Sequence[State] = ()) -> Doubt:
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
        # Nobody's edit can be lost by bringing back what a command deleted, however long that command ran.
        elif event.after.exists or event.by != By.SLOW_COMMAND:
            doubt = max(doubt, DOUBT_BY_AUTHOR.get(event.by, Doubt.NONE))
        current = event.after
        known[current.digest] = Doubt.NONE if current.same_bytes(target) else doubt
    return doubt
