"""What a program's hooks report, in the same words for every program."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Opened:
    """The program is in this conversation of its own from now on. It may say so any number of times."""

    conversation: str


@dataclass(frozen=True)
class Prompted:
    """The hook waits, and its answer can carry Oda's words to the agent."""

    text: str
    joins_turn: bool = False
    """It was typed while the agent worked on an earlier prompt, which goes on."""
    is_from_program: bool = False
    """Nobody typed it, as when a background command has ended."""


@dataclass(frozen=True)
class Said:
    """A whole piece of the agent's words. The last one of a turn is its answer."""

    text: str


@dataclass(frozen=True)
class Called:
    id: str
    kind: str
    """As in ACP: `execute`, `edit`, `delete`, `move`, `read`, `search`, `fetch`, `think` or `other`."""
    title: str = ""
    input: Any = None
    """For `execute`, an object with the `command`, and perhaps its `description` and `workdir`."""
    paths: Sequence[str] = ()


@dataclass(frozen=True)
class Returned:
    """One for a call that is not open is ignored."""

    id: str
    output: str = ""
    exit_code: int | None = None
    """Only where the program tells it."""
    has_failed: bool = False


@dataclass(frozen=True)
class Ended:
    """The turn is over. One that comes between turns is ignored."""

    error: str = ""
    was_cut_short: bool = False
    """By Esc or a denial."""


@dataclass(frozen=True)
class Rewound:
    """The person has taken turns back in the program itself."""


@dataclass(frozen=True)
class Misunderstood:
    """A hook said something that its dialect could not read."""


Event = Opened | Prompted | Said | Called | Returned | Ended | Rewound | Misunderstood
