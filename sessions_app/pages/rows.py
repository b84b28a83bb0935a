"""What a step's one line says."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from django.urls import reverse

from review_app.errors import Code
from review_app.fields import storable
from sessions_app.models import Job, OpenPort, Session, Step
from sessions_app.pages import outcomes, redaction
from sessions_app.pages.failure_line import LINE_CHARACTERS
from sessions_app.pages.outcomes import Outcome
from sessions_app.pages.viewer import Viewer
from sessions_app.sandbox.package_managers import FETCHING_COMMAND
from sessions_app.tools.base import Card
from sessions_app.tools.catalog import TOOLS
from sessions_app.tools.files.change_card import ChangeCard
from sessions_app.tools.hooks import running
from sessions_app.tools.shell.command_card import CommandCard

State = Step.State
DRAWN_TOOLS = TOOLS | {Step.HOOK: running.TOOL}
SHORT_CAUSE = 30
STATE_WORDS = {State.UNKNOWN: "outcome unknown", State.SETTLED: ""}


def first_line(text: str) -> str:
    return text.strip()[:LINE_CHARACTERS].partition("\n")[0]


def short_path(path: str, chat: Session) -> str:
    if chat.checkout:
        path = path.removeprefix(str(chat.checkout).rstrip("/") + "/")
    home = f"{Path.home()}/"
    if path.startswith(home):
        return f"~/{path.removeprefix(home)}"
    return path


@dataclass
class Row:
    step: Step
    viewer: Viewer
    children: list["Row"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.chat = self.viewer.chat
        self.is_redacted = False
        if not self.viewer.is_owner:
            self.is_redacted = redaction.uses_history_or_memory(self.step)
            self.step = redaction.for_row(self.step)
        self.tool = DRAWN_TOOLS.get(self.step.tool)
        self.is_think = self.step.tool == Step.THINK
        self.is_command = self.step.tool in ("bash", Step.HOOK)
        self.state_words = STATE_WORDS.get(State(self.step.state), self.step.state)
        if self.step.settled and self.step.refusal == Code.CANCELLED:
            self.state_words = "cancelled"
        self.ended_early = self.step.state not in (State.SETTLED, State.RUNNING)
        if self.is_think:
            self.icon = "brain"
            self.verb = "Think"
        elif self.tool:
            self.icon = self.tool.icon
            self.verb = self.tool.verb
        else:
            self.icon = "wrench"
            self.verb = self.step.tool

    @cached_property
    def arguments(self) -> dict[str, Any]:
        """Empty for a request that was not an object."""
        arguments = self.step.arguments
        return arguments if isinstance(arguments, dict) else {}

    def argument(self, name: str) -> str:
        value = self.arguments.get(name)
        return storable(str(value)) if isinstance(value, str | int) else ""

    @property
    def request(self) -> str:
        request = self.step.arguments
        if not isinstance(request, str):
            request = json.dumps(request, indent=2, ensure_ascii=False)
        return storable(request)

    @cached_property
    def file(self) -> str:
        return self.argument("file_path") if self.tool and self.tool.target == "file_path" else ""

    @cached_property
    def path(self) -> str:
        return short_path(self.file, self.chat)

    @property
    def names_changes(self) -> bool:
        """Whether the step changed more than the one file that its row already shows."""
        files = self.step.changed_files
        is_own_file = files.total == 1 and [file["name"] for file in files.listed] == [self.path] and not files.summary
        return bool(files.in_git or files.unknown or (files.total and not is_own_file))

    @property
    def links_to_file(self) -> bool:
        if not self.viewer.is_owner:
            return False
        # A read of a folder or of saved output has no card, and no file to open.
        if self.step.settled and self.step.tool == "read" and not self.step.card:
            return False
        return bool(self.file) and not self.ended_early

    @property
    def preview_url(self) -> str:
        query = {"path": self.file, "line": getattr(self.card, "line", "")}
        if self.change:
            query["step"] = self.step.pk
        return reverse("file_preview", args=[self.chat.pk], query=query)

    @cached_property
    def problem(self) -> str:
        """Takes the summary's place, so that the cause reads without opening the step."""
        step = self.step
        if self.is_think or not self.ended_early:
            return ""
        if not self.viewer.is_owner and step.tool != "bash":
            # The cause may quote a file that is not shared. The card, which checks that, has it.
            return ""
        if step.state == State.STOPPED:
            return "" if self.file or step.helper_id else first_line(step.result)
        return first_line(step.note) or outcomes.summary_of_error(step.result)

    @cached_property
    def title(self) -> str:
        if self.is_think:
            return first_line(self.step.result)
        if self.denied_by_review:
            return ""
        if not self.viewer.is_owner and self.step.tool == "run_code":
            # The code may hold what it writes to a file that is not shared.
            return first_line(self.argument("description"))
        target = first_line(self.argument(self.tool.target)) if self.tool else ""
        if self.step.state == State.FAILED:
            # The cause stands in for the description, and most causes name their target themselves.
            is_named = f'"{target}"' in self.problem or (self.file and self.path in self.problem)
            return "" if is_named else self.path or target
        if title := first_line(self.path or self.argument("description")) or target:
            return title
        if self.card:
            return first_line(self.card.row_title)
        if self.tool or self.step.arguments:
            return ""
        return first_line(self.step.call_id)

    @cached_property
    def command(self) -> str:
        """On one line."""
        if not self.is_command or self.denied_by_review:
            return ""
        lines = self.argument("command").strip()[:LINE_CHARACTERS].splitlines()
        return " ↵ ".join(line.strip() for line in lines)

    @property
    def runs_package_manager(self) -> bool:
        """A host that it asks about may then be a registry, which serves every workspace."""
        return self.is_command and FETCHING_COMMAND.search(self.argument("command")) is not None

    @property
    def hosts(self) -> str:
        """The hosts that it reached or was refused, unless the row names them already."""
        hosts = self.step.hosts
        if self.step.call_seq is None and self.step.parent_id is None and not self.is_command:
            return ""
        return replace(hosts, refused=[host for host in hosts.refused if host not in self.cause]).on_row

    @property
    def description(self) -> str:
        """The title, unless that only repeats the command."""
        return "" if self.is_command and self.command.startswith(self.title) else self.title

    @cached_property
    def outcome(self) -> Outcome | None:
        """Of the command or the job that a settled step ran."""
        if not self.step.settled:
            return None
        if self.step.job:
            return outcomes.of_job(self.step.job)
        if not isinstance(self.card, CommandCard):
            return None
        ran_in_foreground = self.is_command and not self.arguments.get("run_in_background")
        if ran_in_foreground or self.card.exit_code is not None:
            return outcomes.of_command(self.card)
        return None

    @property
    def went_wrong(self) -> bool:
        return self.outcome.went_wrong if self.outcome else self.ended_early

    @property
    def ending(self) -> str:
        return self.outcome.words if self.outcome else self.state_words

    @property
    def cause(self) -> str:
        return self.outcome.cause if self.outcome else self.problem

    @property
    def cause_has_own_line(self) -> bool:
        """Beside a command or a pattern, and how it ended, there is no room for it."""
        if self.denied_by_review:
            return False
        if self.step.state == State.STOPPED:
            return len(self.cause) > SHORT_CAUSE
        if self.is_command or self.outcome:
            return True
        return self.step.state == State.FAILED and bool(self.title)

    @property
    def running_job(self) -> Job | None:
        job = self.step.job
        return job if job and job.state == Job.State.RUNNING else None

    @property
    def open_port(self) -> OpenPort | None:
        may_listen = self.step.tool == "bash" and (self.step.running or self.running_job)
        if not (may_listen and self.viewer.is_owner):
            return None
        return OpenPort.of(self.viewer.chat.main_chat.pk).filter(step=self.step).first()

    @property
    def can_be_stopped(self) -> bool:
        if not self.viewer.is_owner:
            return False
        return bool(self.running_job or (self.step.helper_id and self.step.running))

    @property
    def denied_by_review(self) -> bool:
        return self.step.refusal == Code.AUTO_REVIEW

    @property
    def review_reason(self) -> str:
        return self.step.result.partition("\n")[2]

    @cached_property
    def card(self) -> Card | None:
        """Enough for the row's one line. `whole_card` is for its body."""
        if self.tool is None or not self.tool.template:
            return None
        card = self.tool.card.read(self.step.card)
        if not self.ended_early:
            return card
        if self.is_command and self.step.state in (State.STOPPED, State.UNKNOWN):
            # A command keeps its card however it ends, since what it printed is on it.
            return card or self.tool.card()
        if self.tool.waiting_template and self.step.state != State.FAILED:
            # A plan or a question that got no answer can still be read.
            return self.tool.intent_of(self.arguments)
        return None

    @cached_property
    def whole_card(self) -> Card | None:
        return self.card.completed(self.arguments) if self.card else None

    @property
    def change(self) -> ChangeCard | None:
        return self.card if isinstance(self.card, ChangeCard) else None


def with_nested(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        yield row
        yield from with_nested(row.children)


def tree(steps: Iterable[Step], viewer: Viewer) -> list[Row]:
    """Returns the rows of steps, with nested ones under their parents. The steps come in the order that they began."""
    rows: dict[int, Row] = {}
    seen: dict[int, Step] = {}
    top: list[Row] = []
    for step in steps:
        seen[step.pk] = step
        if step.parent_id:
            step.parent = seen[step.parent_id]  # Spares a query where a row asks for it.
        row = rows[step.pk] = Row(step, viewer)
        if step.parent_id:
            rows[step.parent_id].children.append(row)
        else:
            top.append(row)
    return top
