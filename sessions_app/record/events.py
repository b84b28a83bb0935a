"""What has happened in a version of a chat since a cursor, as typed events. They are worked out from the rows.

The socket and `oda run` both follow them. An event holds its row as it is now, so a slow reader skips the states in
between, and may get a step's state twice.
"""

from dataclasses import dataclass, replace
from itertools import takewhile

from django.db.models import Q, QuerySet

from sessions_app.models import Entry, Job, Session, Step, Turn, Version


@dataclass(frozen=True)
class ChatDeleted:
    """Nothing follows."""


@dataclass(frozen=True)
class ChatChanged:
    """Something around its turns has changed, such as its name, its queue or an approval."""


@dataclass(frozen=True)
class JobEnded:
    job_id: int


@dataclass(frozen=True)
class TurnEvent:
    turn: Turn


class TurnStarted(TurnEvent):
    """Its entries and steps follow."""


class TurnProgressed(TurnEvent):
    """A running turn's draft, usage or checklist may have changed."""


class TurnEnded(TurnEvent):
    """It has completed, failed or been stopped."""


@dataclass(frozen=True)
class EntryAdded:
    """A message, an answer or a note that people are shown. A note may stand between turns."""

    entry: Entry


@dataclass(frozen=True)
class StepChanged:
    """A step has begun, printed something or ended."""

    step: Step


Event = ChatDeleted | ChatChanged | JobEnded | TurnEvent | EntryAdded | StepChanged


@dataclass(frozen=True)
class Cursor:
    """How far a reader has come."""

    seq: int
    """The turns and entries from this number on are new."""
    chat_revision: int = -1
    running_turn: int | None = None
    turn_revision: int = 0
    last_job: int = 0
    running_jobs: frozenset[int] = frozenset()


def cursor_before(version: Version, seq: int) -> Cursor:
    """Returns the cursor of a reader who knows all that happened before the turn that opens with entry `seq`."""
    chat = version.session
    started = chat.turns.filter(seq=seq).values_list("started", flat=True).first()
    if started is None:
        return Cursor(seq)
    jobs = dict(chat.jobs.filter(started__lt=started).values_list("pk", "ended"))
    running = frozenset(pk for pk, ended in jobs.items() if ended is None or ended >= started)
    return Cursor(seq, last_job=max(jobs, default=0), running_jobs=running)


def after(version: Version, cursor: Cursor) -> tuple[list[Event], Cursor]:
    """Returns the events since the cursor, in order, and the cursor that follows them."""
    rows = Session.objects.filter(pk=version.session_id).values_list("revision", "last_seq")[:1]
    if not rows:
        return [ChatDeleted()], cursor
    revision, last_seq = rows[0]
    events: list[Event] = []
    if revision != cursor.chat_revision:
        # Jobs are read first, so that no step is read from before its job's end.
        ended_jobs, cursor = _ended_jobs(version.session, replace(cursor, chat_revision=revision))
        events += [ChatChanged(), *ended_jobs]
    if last_seq >= cursor.seq or _running_turn_has_changed(cursor):
        in_turns, cursor = _turns_and_entries(version, cursor, last_seq)
        events += in_turns
    return events, cursor


def turns_of(version: Version) -> QuerySet[Turn]:
    return version.path_turns().select_related("change_set", "version").defer("version__lineage", "version__returned")


def shown_entries(version: Version) -> QuerySet[Entry]:
    return version.path_entries().filter(shown=True).select_related("restore").defer("replaces", "cites")


def _running_turn_has_changed(cursor: Cursor) -> bool:
    if cursor.running_turn is None:
        return False
    unchanged = Turn.objects.filter(pk=cursor.running_turn, revision=cursor.turn_revision, state=Turn.State.RUNNING)
    return not unchanged.exists()


def _ended_jobs(chat: Session, cursor: Cursor) -> tuple[list[JobEnded], Cursor]:
    unsettled = chat.jobs.filter(Q(pk__gt=cursor.last_job) | Q(pk__in=cursor.running_jobs))
    states = dict(unsettled.values_list("pk", "state"))
    running = frozenset(pk for pk, state in states.items() if state == Job.State.RUNNING)
    ended = [JobEnded(pk) for pk in sorted(states.keys() - running)]
    return ended, replace(cursor, last_job=max([cursor.last_job, *states]), running_jobs=running)


def _turns_and_entries(version: Version, cursor: Cursor, last_seq: int) -> tuple[list[Event], Cursor]:
    """Reads turns, then steps, then entries. An entry is saved before the steps that follow it, so none is missing."""
    turns = list(turns_of(version).filter(Q(seq__gte=cursor.seq) | Q(pk=cursor.running_turn or 0)))
    steps = {turn.pk: _changed_steps(turn, cursor) for turn in turns}
    # A turn that has started since the turns were read is left for the next time, with all that follows it.
    new_entries = shown_entries(version).filter(seq__gte=cursor.seq)
    entries = list(takewhile(lambda entry: entry.seq <= last_seq or entry.turn_id in (None, *steps), new_entries))

    turns_and_notes: list[Turn | Entry] = [*turns, *(entry for entry in entries if entry.turn_id is None)]
    events: list[Event] = []
    for item in sorted(turns_and_notes, key=lambda item: item.seq):
        if isinstance(item, Entry):
            events.append(EntryAdded(item))
        else:
            own_entries = [entry for entry in entries if entry.turn_id == item.pk]
            events += _events_of(item, own_entries, steps[item.pk], cursor)

    seen = [last_seq, *(turn.seq for turn in turns), *(entry.seq for entry in entries)]
    cursor = replace(cursor, seq=max(cursor.seq, max(seen) + 1), running_turn=None)
    if turns and turns[-1].running:
        cursor = replace(cursor, running_turn=turns[-1].pk, turn_revision=turns[-1].revision)
    return events, cursor


def _changed_steps(turn: Turn, cursor: Cursor) -> list[Step]:
    steps = turn.steps.select_related("job").order_by("pk")
    if turn.pk != cursor.running_turn:
        return list(steps)
    if turn.revision == cursor.turn_revision:
        return []
    return list(steps.filter(revision__gt=cursor.turn_revision))


def _events_of(turn: Turn, entries: list[Entry], steps: list[Step], cursor: Cursor) -> list[Event]:
    """Returns a turn's own news before that of its rows, which show its draft."""
    events: list[Event] = []
    if turn.pk != cursor.running_turn:
        events.append(TurnStarted(turn))
    elif turn.running and turn.revision != cursor.turn_revision:
        events.append(TurnProgressed(turn))
    events += [*map(EntryAdded, entries), *map(StepChanged, steps)]
    if not turn.running:
        events.append(TurnEnded(turn))
    return events
