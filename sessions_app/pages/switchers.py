"""The ‹ n/m › control on a message that has alternatives."""

from collections.abc import Sequence
from dataclasses import dataclass

from sessions_app.models import Session, Turn, Version


@dataclass
class Switcher:
    """The alternatives at one message."""

    numbers: list[int]
    """Of the versions that hold them."""
    place: int
    """Of the one on screen, from 1."""

    @property
    def previous(self) -> int | None:
        return self.numbers[self.place - 2] if self.place > 1 else None

    @property
    def next(self) -> int | None:
        return self.numbers[self.place] if self.place < len(self.numbers) else None


def switchers_at(chat: Session, turns: Sequence[Turn]) -> dict[int, Switcher]:
    alternatives = _alternatives(chat, [_fork_at(turn) for turn in turns])
    switchers = {}
    for turn in turns:
        numbers = alternatives.get(_fork_at(turn))
        if numbers:
            switchers[turn.pk] = Switcher(numbers, numbers.index(turn.version.number) + 1)
    return switchers


def switcher_at_end(version: Version) -> Switcher | None:
    """Returns the switcher of a version that was rewound to, and has no message of its own yet."""
    if not version.cut_seq:
        return None
    numbers = _alternatives(version.session, [version.cut_seq])[version.cut_seq]
    return Switcher(numbers, numbers.index(version.number) + 1)


def _fork_at(turn: Turn) -> int:
    """Returns the number of the entry at which the alternatives to this turn part. It is unique in the chat."""
    if turn.opens_version and turn.version.cut_seq:
        return turn.version.cut_seq
    return turn.seq


def _alternatives(chat: Session, forks: Sequence[int]) -> dict[int | None, list[int]]:
    numbers: dict[int | None, list[int]] = {}
    if chat.version_count > 1:
        cuts = chat.versions.filter(cut_seq__in=forks).order_by("number")
        for fork, original, number in cuts.values_list("cut_seq", "parent__number", "number"):
            numbers.setdefault(fork, [original]).append(number)
    return numbers
