"""A chat's events as JSON objects, for `oda run --events` and the HTTP API. Their shapes are a promise."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Self

from sessions_app.actions.conversation import export
from sessions_app.actions.conversation.export import Json
from sessions_app.models import Approval, Entry, Session, Step, Turn, Version
from sessions_app.record import events
from sessions_app.record.events import EntryAdded, StepChanged, TurnEnded, TurnStarted


@dataclass(frozen=True)
class Position:
    """What a reader has been sent. As text it is an event's id, from which any process can go on."""

    seq: int = 0
    """Nothing is new up to this entry's number, but for the open turn's steps and result."""
    open_turn: int = 0
    """The `seq` of the turn that has started and has no result yet."""
    step: int = 0
    """The id of the last step that has started."""
    open_steps: tuple[int, ...] = ()

    def __str__(self) -> str:
        return "-".join(map(str, (self.seq, self.open_turn, self.step, *self.open_steps)))

    @classmethod
    def parse(cls, text: str) -> Self:
        """Raises ValueError for text that is no position."""
        seq, open_turn, step, *open_steps = map(int, text.split("-"))
        return cls(seq, open_turn, step, tuple(open_steps))

    @classmethod
    def before(cls, turn: Turn) -> Self:
        return cls(seq=turn.seq - 1)


class EventReader:
    """Follows one version of a chat, and gives each event once. A new reader repeats only approvals that still wait."""

    def __init__(self, version: Version, position: Position) -> None:
        self._version = version
        self._position = position
        self._cursor = events.Cursor(position.open_turn or position.seq + 1)
        self._turn_numbers: dict[int | None, int] = {}
        self._announced_approvals: set[int] = set()

    @property
    def is_in_turn(self) -> bool:
        return self._cursor.running_turn is not None

    def read(self) -> list[tuple[Position, Json]]:
        """Returns the events since the last call, each with the position after it."""
        happened, self._cursor = events.after(self._version, self._cursor)
        chat = str(self._version.session_id)
        return [(self._position, event | {"chat": chat}) for event in self._as_json(happened)]

    def _as_json(self, happened: list[events.Event]) -> Iterator[Json]:
        for event in _in_order(happened):
            match event:
                case TurnStarted(turn):
                    yield from self._turn_started(turn)
                case EntryAdded(entry):
                    yield from self._entry_added(entry)
                case StepChanged(step):
                    yield from self._step_changed(step)
                case TurnEnded(turn):
                    self._position = Position(max(self._position.seq, turn.seq))
                    yield {"type": "result"} | export.turn_as_json(turn)
        if events.ChatChanged() in happened:
            yield from self._new_approvals()

    def _turn_started(self, turn: Turn) -> Iterator[Json]:
        self._turn_numbers[turn.pk] = turn.number
        if turn.seq != self._position.open_turn:
            self._position = Position(seq=turn.seq - 1, open_turn=turn.seq)
            yield {"type": "turn_started", "turn": turn.number}

    def _entry_added(self, entry: Entry) -> Iterator[Json]:
        if entry.seq > self._position.seq:
            self._position = replace(self._position, seq=entry.seq)
            yield {"type": entry.type, "turn": self._turn_numbers.get(entry.turn_id), "text": entry.text}

    def _step_changed(self, step: Step) -> Iterator[Json]:
        about = {"turn": self._turn_numbers[step.turn_id], "step": step.pk, "parent": step.parent_id, "tool": step.tool}
        if step.pk > self._position.step:
            self._position = replace(self._position, step=step.pk, open_steps=(*self._position.open_steps, step.pk))
            yield {"type": "step_started", **about, "arguments": step.arguments}
        if step.pk in self._position.open_steps and not step.running:
            still_open = tuple(pk for pk in self._position.open_steps if pk != step.pk)
            self._position = replace(self._position, open_steps=still_open)
            yield {"type": "step_ended", **about, "state": step.state, "result": step.result}

    def _new_approvals(self) -> Iterator[Json]:
        for approval in waiting_approvals(self._version.session):
            if approval["approval"] not in self._announced_approvals:
                self._announced_approvals.add(approval["approval"])
                yield {"type": "approval"} | approval


def waiting_approvals(chat: Session) -> list[Json]:
    waiting = Approval.objects.filter(step__turn__session=chat, answer="")
    return [
        {
            "approval": approval.pk,
            "turn": approval.step.turn.number,
            "step": approval.step_id,
            "tool": approval.step.tool,
            "arguments": approval.step.arguments,
            "question": approval.question,
            "options": [option["label"] for option in approval.options],
        }
        for approval in waiting.select_related("step__turn", "step__call_entry").order_by("pk")
    ]


def _in_order(happened: list[events.Event]) -> list[events.Event]:
    """Returns the events in the page's order. Entries stay in the order of their numbers, and steps of their ids."""
    placed: list[tuple[int, events.Event]] = []
    latest = step_place = 0
    for event in happened:
        match event:
            case TurnStarted(Turn(seq=place)) | EntryAdded(Entry(seq=place)):
                pass
            case StepChanged(step) if step.tool != Step.THINK:
                place = step_place = max(step_place, step.after_seq)
            case TurnEnded():
                place = latest
            case _:
                continue
        latest = max(latest, place)
        placed.append((place, event))
    return [event for _, event in sorted(placed, key=itemgetter(0))]
