"""Reads the `hooks` block of a settings file."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from pydantic import BaseModel, Field, ValidationError

from review_app.errors import Refusal
from review_app.fields import storable
from review_app.state import digest

DEFAULT_SECONDS = 60
LONGEST_SECONDS = 600
# A hook that ran without one of these would not do what its author meant.
UNSUPPORTED_FIELDS = ("if", "args", "async")
LIST_OF_NAMES = re.compile(r"[\w|, -]+")


class Event(StrEnum):
    SESSION_START = "SessionStart"
    PROMPT = "UserPromptSubmit"
    BEFORE_TOOL = "PreToolUse"
    AFTER_TOOL = "PostToolUse"
    STOP = "Stop"


@dataclass(frozen=True)
class Hook:
    event: Event
    matcher: str
    command: str
    seconds: float = DEFAULT_SECONDS
    source: str = ""
    """The project's file that holds it. Empty for one from the workspace's settings, which needs no trust."""
    scripts: Sequence[tuple[str, str]] = ()
    """The name and text of each script under `.claude/` that its command names."""
    title: str = ""
    """Stands for the command on the row of a ready-made hook."""

    @property
    def digest(self) -> str:
        """Identifies all that a person trusts in it. It is the same in a worktree as in the folder."""
        return digest(json.dumps([self.event, self.matcher, self.command, self.seconds, self.scripts]).encode())

    def matches(self, names: Sequence[str]) -> bool:
        """Whether the matcher picks one of the names. An event without names runs all its hooks."""
        if not names or self.matcher in ("", "*"):
            return True
        if LIST_OF_NAMES.fullmatch(self.matcher):
            return any(listed.strip() in names for listed in re.split("[|,]", self.matcher))
        return any(re.search(self.matcher, name) for name in names)


@dataclass
class Config:
    hooks: list[Hook] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """A sentence for each part that was left out."""
    disables_all: bool = False


class _Handler(BaseModel, extra="allow", defer_build=True):
    type: str = "command"
    command: str = ""
    timeout: float = Field(DEFAULT_SECONDS, gt=0)


class _Group(BaseModel, defer_build=True):
    matcher: str | None = None
    hooks: list[_Handler]


class _Settings(BaseModel, defer_build=True):
    hooks: dict[str, list[_Group]] = {}
    disables_all: bool = Field(False, alias="disableAllHooks")


def parse(text: str, source: str = "") -> Config:
    """Returns the hooks that Oda can run, with the reasons for the others. Raises a Refusal if none can be read."""
    try:
        settings = _Settings.model_validate_json(storable(text))
    except ValidationError as error:
        raise Refusal(_first_fault(error)) from None
    config = Config(disables_all=settings.disables_all)
    for event, groups in settings.hooks.items():
        for matcher, handler in [(group.matcher or "", handler) for group in groups for handler in group.hooks]:
            if reason := _why_unusable(event, matcher, handler):
                config.problems.append(f"A {event[:40]} hook in {source or 'these settings'} cannot run: {reason}.")
            else:
                seconds = float(min(handler.timeout, LONGEST_SECONDS))
                config.hooks.append(Hook(Event(event), matcher, handler.command, seconds, source))
    return config


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))[:100]
    return f"{place}: {fault['msg']}".removeprefix(": ")


def _why_unusable(event: str, matcher: str, handler: _Handler) -> str:
    if event not in list(Event):
        return f"Oda's events are {', '.join(Event)}"
    if handler.type != "command":
        return f'its type is "{handler.type[:40]}", and Oda runs only "command"'
    if not handler.command.strip():
        return "it has no command"
    if unsupported := [name for name in UNSUPPORTED_FIELDS if getattr(handler, name, None)]:
        return f'Oda does not support "{unsupported[0]}"'
    try:
        if matcher != "*":
            re.compile(matcher)
    except re.error as error:
        return f"its matcher is not a regular expression ({error})"
    return ""
