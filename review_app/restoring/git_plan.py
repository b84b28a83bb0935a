"""What a restore could do with each repository: rebuild or remove its git folder, and move its state back."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from review_app.access import Access
from review_app.diffs.file_history import COMMANDS, By, Event
from review_app.models import HIDDEN_PARTS, Consent, GitPart
from review_app.repository import git_state, history
from review_app.repository.git_state import FOLDER, INDEX, OBJECTS, is_whole
from review_app.repository.refs import TAGS
from review_app.restoring import file_plan
from review_app.restoring.aims import Aim, Doubt, doubt_after
from review_app.restoring.git_moves import MAY_BE_YOURS, MovePlanner, Surroundings, pushed_commits
from review_app.restoring.items import BY_A_COMMAND, CHANGED_OUTSIDE, RestoreItem, item_in_git, strictest
from review_app.state import ABSENT, UNCOPIED_FOLDER, State

USED_SINCE = "someone else has used this repository since"
MAY_HAVE_MOVED = "another repository is not rebuilt, and this may be where it went"
FILES_STAY = "some of its files stay"
OBJECTS_BACK = git_state.state_of(b"objects")


def items_for(owner_id: int, aims: Sequence[Aim], access: Access, files: Sequence[RestoreItem]) -> list[RestoreItem]:
    """Return the rows for the aims that concern git. `files` are the rows for all the others."""
    by_root: dict[Path, list[Aim]] = defaultdict(list)
    for aim in aims:
        if aim.git_root:
            by_root[aim.git_root].append(aim)
    if not by_root:
        return []
    planners = [RepositoryPlanner(owner_id, root, own, access) for root, own in by_root.items()]
    unticked = [item for item in files if item.consent not in (Consent.STEPS, Consent.COMMANDS)]
    staying = {half.path for item in unticked for half in (item, *item.companions) if half.target != UNCOPIED_FOLDER}
    removals = [item for planner in planners for item in planner.removal(staying)]
    git_moved = {event.at for aim in aims if aim.git_part == GitPart.STATE for event in aim.later}
    around = Surroundings(
        may_hold_text=any(_lost_text(aim, staying, git_moved) for aim in aims if not aim.git_root),
        has_slow_files=any(item.consent == Consent.SLOW for item in files),
        removed={file.path for item in removals if item.consent == Consent.COMMANDS for file in item.companions},
    )
    items = [item for planner in planners for item in planner.returns(around)]
    if any(item.git_part == GitPart.FOLDER and item.consent != Consent.COMMANDS for item in items):
        removals = [_unticked(item, MAY_HAVE_MOVED) for item in removals]
    return [*items, *removals]


def _lost_text(aim: Aim, staying: set[Path], git_moved: set[datetime]) -> bool:
    """Return whether a command that moved git's state replaced a text which the restore does not bring back."""
    for place, event in enumerate(aim.later):
        if event.by in COMMANDS and event.before.exists and event.at in git_moved:
            found = [*aim.later[:place], replace(event, by=By.NOBODY, after=event.before)]
            if aim.path in staying or doubt_after(found, aim.target, aim.safe_states) == Doubt.SOMEONE_ELSE:
                return True
    return False


def access_to_git_folders(access: Access) -> Access:
    """Return the access for putting a git folder back. A command may have deleted hooks, or what led to the folder.

    It is wide, but serves only for recorded files. Those lie in the workspace, or in a git folder that named it.
    """
    if not access.writable:
        return access
    return replace(access, protected=(), writable=None if access.trusted else access.readable)


class RepositoryPlanner:
    def __init__(self, owner_id: int, root: Path, aims: list[Aim], access: Access) -> None:
        self._owner_id = owner_id
        self._root = root
        self._access = access
        self._states = {git_state.root_and_name(aim.path)[1]: aim for aim in aims if git_state.PLACE in str(aim.path)}
        self._files = [aim for aim in aims if git_state.PLACE not in str(aim.path)]
        self._folder = self._states.pop(FOLDER, None)
        self._states.pop(OBJECTS, None)
        self._values = git_state.read(root, access) if access.may_read(root) else None
        self._seen = git_state.fingerprint(root, self._values)

    def removal(self, staying: set[Path]) -> list[RestoreItem]:
        """Return the row for a repository that the turns made, if this is one."""
        folder = self._folder
        if folder is None or folder.target != ABSENT or self._seen == ABSENT:
            return []
        item = self._whole("Remove the new git repository", folder, self._files)
        if any(path.is_relative_to(self._root) for path in staying):
            item = _unticked(item, FILES_STAY)
        if any(event.by == By.SLOW_COMMAND for event in folder.later) and self._has_own_commits():
            item = _unticked(item, MAY_BE_YOURS, Consent.SLOW)
        return [item]

    def _has_own_commits(self) -> bool:
        """Return whether it has commits that no remote has."""
        pushed = pushed_commits(self._root)
        values = self._values or {}
        tips = git_state.objects_named((name, values[name]) for name in values if not name.startswith((TAGS, INDEX)))
        return any(history.count_commits(self._root, self._access, tip, outside=pushed) != 0 for tip in tips)

    def returns(self, around: Surroundings) -> list[RestoreItem]:
        """Return the rows for a repository that was there before."""
        folder = self._folder
        if folder and not is_whole(folder.target):
            return []
        damaged_at, repaired = _damage_in(folder.later if folder else [])
        states = {name: _without(aim, repaired, damaged_at) for name, aim in self._states.items()}
        if folder and damaged_at:
            return self._rebuild(folder, damaged_at, states, around)
        if self._values is None:
            return []
        planner = MovePlanner(self._owner_id, self._root, self._access, self._values)
        moves = planner.items(states, around)
        return [*self._lost_objects(planner, moves), *moves, *self._settings(moves)]

    def _rebuild(
        self, folder: Aim, damaged_at: datetime, states: dict[str, Aim], around: Surroundings
    ) -> list[RestoreItem]:
        """Aims at the git folder just before the damage, which has the person's commits. The earlier moves follow."""
        since = _from(folder, damaged_at)
        assert since
        changed = [_from(aim, damaged_at) for aim in self._files if aim.git_part != GitPart.OBJECT]
        files = [*filter(None, changed), *self._earlier_objects()]
        rebuild = self._whole("Rebuild the git folder", since, files)
        if self._values and (rebuild.reason == USED_SINCE or not rebuild.companions):
            return self._beside_others_work(around)
        if not rebuild.companions:
            return []
        at_damage = {name: later.target for name, aim in self._states.items() if (later := _from(aim, damaged_at))}
        planner = MovePlanner(self._owner_id, self._root, self._access, self._values or {}, at_damage)
        moves = planner.items(states, around)
        return [rebuild, *(replace(move, consent=strictest(move.consent, rebuild.consent)) for move in moves)]

    def _beside_others_work(self, around: Surroundings) -> list[RestoreItem]:
        """Someone has repaired it, or committed since. So only objects come back, and each ref is judged by itself."""
        planner = MovePlanner(self._owner_id, self._root, self._access, self._values or {})
        return [*self._objects(), *planner.items(self._states, around)]

    def _whole(self, words: str, folder: Aim, files: list[Aim]) -> RestoreItem:
        consent = Consent.COMMANDS
        reason = BY_A_COMMAND
        if _has_others_changes(folder.later) or (is_whole(self._seen) and not self._seen.same(folder.last_known)):
            consent = Consent.EACH
            reason = USED_SINCE if is_whole(self._seen) else CHANGED_OUTSIDE
        return self._bundle(FOLDER, words, consent, reason, (self._seen, folder.target), files)

    def _lost_objects(self, planner: MovePlanner, moves: list[RestoreItem]) -> list[RestoreItem]:
        """A cleanup may have deleted what a move goes back to."""
        if not moves or not any(aim.git_part == GitPart.OBJECT for aim in self._files):
            return []
        return [] if history.is_complete(self._root, self._access, planner.objects_needed) else self._objects()

    def _objects(self) -> list[RestoreItem]:
        words = "Bring back git’s deleted objects"
        item = self._bundle(
            OBJECTS, words, Consent.COMMANDS, BY_A_COMMAND, (ABSENT, OBJECTS_BACK), self._earlier_objects()
        )
        return [item] if item.companions else []

    def _earlier_objects(self) -> list[Aim]:
        """Return an aim for each object that was there and was changed. One that is new does no harm, and stays."""
        found = []
        for aim in self._files:
            losses = [event for event in aim.later if event.before.exists]
            if aim.git_part == GitPart.OBJECT and losses:
                found.append(replace(aim, target=losses[0].before, source_id=losses[0].change_set_id))
        return found

    def _bundle(
        self, name: str, words: str, consent: Consent, reason: str, states: tuple[State, State], files: list[Aim]
    ) -> RestoreItem:
        parts = {aim.path: aim.git_part if aim.git_part in HIDDEN_PARTS else GitPart.INTERNAL.value for aim in files}
        found = file_plan.items_for(self._owner_id, files, access_to_git_folders(self._access))
        companions = tuple(replace(item, git_part=parts[item.path]) for item in found)
        if obstacle := next((item for item in companions if item.consent == Consent.IMPOSSIBLE), None):
            consent = Consent.IMPOSSIBLE
            reason = f"{obstacle.name}: {obstacle.reason}"
        row = item_in_git(self._access.workspace, self._root, name, words, consent, reason, states)
        return replace(row, companions=companions)

    def _settings(self, moves: list[RestoreItem]) -> list[RestoreItem]:
        """The state of a merge or a rebase is among them, so they go back only together with the index."""
        settings = [aim for aim in self._files if aim.git_part == GitPart.SETTING and not _is_only_others(aim)]
        items = file_plan.items_for(self._owner_id, settings, self._access)
        index = next((move for move in moves if move.path == git_state.path_of(self._root, INDEX)), None)
        if index is None or index.consent == Consent.COMMANDS:
            return items
        return [_unticked(item, index.reason) for item in items]


def _damage_in(events: list[Event]) -> tuple[datetime | None, list[tuple[datetime, datetime]]]:
    """Return when the damage began that still stands, and the periods of damage that a restore has repaired."""
    began = None
    repaired = []
    for event in events:
        if began is None and is_whole(event.before) and not is_whole(event.after):
            began = event
        elif began and event.by == By.RESTORE and event.after == began.before:
            repaired.append((began.at, event.at))
            began = None
    return began.at if began else None, repaired


def _without(aim: Aim, periods: list[tuple[datetime, datetime]], damaged_at: datetime | None) -> Aim:
    """Return the aim without the events that a rebuild has taken back, or will."""
    later = [event for event in aim.later if not any(start <= event.at <= end for start, end in periods)]
    return replace(aim, later=[event for event in later if damaged_at is None or event.at < damaged_at])


def _from(aim: Aim, moment: datetime) -> Aim | None:
    """Return the aim for how the file was at that moment, if it has changed since."""
    later = [event for event in aim.later if event.at >= moment]
    if not later:
        return None
    return replace(aim, target=later[0].before, source_id=later[0].change_set_id, later=later)


def _has_others_changes(events: list[Event]) -> bool:
    has_gap = any(not earlier.after.same(later.before) for earlier, later in pairwise(events) if is_whole(later.before))
    return has_gap or any(event.by == By.SOMEONE_ELSE for event in events)


def _is_only_others(aim: Aim) -> bool:
    return all(event.by == By.SOMEONE_ELSE for event in aim.undone)


def _unticked(item: RestoreItem, reason: str, consent: Consent = Consent.EACH) -> RestoreItem:
    if item.consent in (Consent.EACH, Consent.IMPOSSIBLE):
        return item
    return replace(item, consent=consent, reason=reason)
