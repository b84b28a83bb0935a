"""What a step's one line says."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from review_app.fields import storable
from sessions_app.actions.approvals import AUTO_REVIEW
from sessions_app.agent.catalog import TOOLS
from sessions_app.models import Session, Step

State = Step.State
FOLDS_PAST = 12
LINE_CHARACTERS = 300
STATE_WORDS = {State.UNKNOWN: "outcome unknown", State.SETTLED: ""}


def first_line(text: str) -> str:
    return text.strip()[:LINE_CHARACTERS].partition("\n")[0]


def short_path(path: str, chat: Session) -> str:
    if chat.workspace:
        path = path.removeprefix(chat.workspace.path.rstrip("/") + "/")
    home = f"{Path.home()}/"
    return f"~/{path.removeprefix(home)}" if path.startswith(home) else path


@dataclass
class Row:
    step: Step
    chat: Session
    children: list["Row"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.tool = TOOLS.get(self.step.tool)
        self.is_think = self.step.tool == Step.THINK
        self.icon = "brain" if self.is_think else self.tool.icon if self.tool else "wrench"
        self.verb = "Think" if self.is_think else self.tool.verb if self.tool else self.step.tool
        self.state_words = STATE_WORDS.get(State(self.step.state), self.step.state)

    def argument(self, name: str) -> str:
        arguments: Any = self.step.arguments
        value = arguments.get(name) if isinstance(arguments, dict) else None
        return storable(str(value)) if isinstance(value, str | int) else ""

    @property
    def request(self) -> str:
        arguments = self.step.arguments
        return storable(
            arguments if isinstance(arguments, str) else json.dumps(arguments, indent=2, ensure_ascii=False)
        )

    @cached_property
    def file(self) -> str:
        return self.argument("file_path") if self.tool and self.tool.target == "file_path" else ""

    @cached_property
    def path(self) -> str:
        return short_path(self.file, self.chat)

    @property
    def links_to_file(self) -> bool:
        return bool(self.file) and self.step.state in (State.SETTLED, State.RUNNING)

    @cached_property
    def problem(self) -> str:
        """Takes the summary's place, so that the cause reads without opening the step."""
        step = self.step
        if self.is_think or step.state in (State.SETTLED, State.RUNNING) or (step.state == State.STOPPED and self.file):
            return ""
        if step.state == State.STOPPED:
            return first_line(step.result)
        return first_line(step.note or step.result.removeprefix("Error: "))

    @property
    def title(self) -> str:
        if self.is_think:
            return first_line(self.step.result)
        if self.step.state == State.FAILED or self.denied_by_review:
            return ""
        target = self.path or self.argument("description") or (self.tool and self.argument(self.tool.target))
        target = target or self.step.card.get("title")
        return first_line(target or ("" if self.tool or self.step.arguments else self.step.call_id))

    @property
    def denied_by_review(self) -> bool:
        return self.step.state == State.REJECTED and self.step.result.startswith(f"Error: {AUTO_REVIEW}")

    @property
    def review_reason(self) -> str:
        return self.step.result.partition("\n")[2]

    @property
    def has_card(self) -> bool:
        """A command keeps its card however it ends, since what it printed is on it."""
        if not (self.tool and self.tool.template):
            return False
        if self.step.tool == "bash" and self.step.state in (State.STOPPED, State.UNKNOWN):
            return True
        return bool(self.step.card) and self.step.state in (State.SETTLED, State.RUNNING)

    @property
    def has_counts(self) -> bool:
        return "added" in self.step.card and self.step.state in (State.SETTLED, State.RUNNING)


@dataclass
class Run:
    """The steps between two things said."""

    rows: list[Row]

    @property
    def folds(self) -> bool:
        return len(self.rows) > FOLDS_PAST

    @property
    def failures(self) -> list[Row]:
        return [row for row in self.rows if row.step.state not in (State.SETTLED, State.RUNNING)]


def tree(steps: Iterable[Step], chat: Session) -> list[Row]:
    """The steps come in the order that they began."""
    rows: dict[int, Row] = {}
    top: list[Row] = []
    for step in steps:
        rows[step.pk] = Row(step, chat)
        (rows[step.parent_id].children if step.parent_id else top).append(rows[step.pk])
    return top
