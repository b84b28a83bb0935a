"""What differs between the programs: how they take hooks, what those say, and how they take words from Oda."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from review_app.access import Access
from sessions_app.agents.acp.launch import Start
from sessions_app.agents.programs import Program
from sessions_app.agents.terminal.events import Event

HOOK = Path(__file__).with_name("hook.sh")
HOOK_VARIABLE = "ODA_HOOK"
"""Holds a port on 127.0.0.1, a colon and a secret. `hook.sh` shows what is sent there."""
LATEST = "latest"
WAKING_WORDS = "Oda has a message for you."


class CannotHook(Exception):
    """The program can run, but not be followed. The text says why, in a sentence."""


@dataclass(frozen=True)
class Place:
    """Where one run of a program takes place."""

    access: Access
    environment: Mapping[str, str]
    """What the program gets, before the dialect's own variables."""
    scratch: Path
    """An empty folder that the program can read but not change. It is removed after the run."""
    can_substitute: bool
    """Whether the sandbox can show the program one file in place of another."""


class Dialect(ABC):
    """One is made for each run, so it may keep what it needs to match one payload with another."""

    name: ClassVar[str]
    """That of the program, and of Oda's command."""
    program: ClassVar[Program]
    package: ClassVar[str]
    """The npm package that installs it."""

    def __init__(self, place: Place) -> None:
        self.place = place

    @classmethod
    @abstractmethod
    def resumed_by(cls, arguments: Sequence[str]) -> str:
        """Returns the id of the conversation that these arguments go on with, `LATEST`, or ""."""

    @classmethod
    def is_trusted(cls, folder: Path, environment: Mapping[str, str]) -> bool:
        """Whether the person has told the program itself to trust this folder."""
        return False

    @abstractmethod
    def start(self, arguments: Sequence[str]) -> Start:
        """Returns how to start it with Oda's hooks, in a folder that the person trusts. May raise CannotHook."""

    @abstractmethod
    def read(self, payload: dict[str, Any]) -> list[Event]:
        """Returns what a hook's payload says. It may raise anything at one that it does not understand."""

    @abstractmethod
    def reply_to_prompt(self, words: str) -> str:
        """Returns the prompt hook's answer that hands the agent these words. Every other answer is empty."""

    def catch_up(self) -> list[Event]:
        """Returns what no hook reports, such as an end by Esc. It is asked twice a second while a turn is open."""
        return []

    def waking_command(self, conversation: str) -> list[str]:
        """Returns a command that hands the idle program `WAKING_WORDS`, unless a hook waits for that or nothing can."""
        return []
