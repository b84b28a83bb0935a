"""One of an agent's calls, put together from its updates, in the words of Oda's own rows and cards."""

import shlex
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sessions_app.agents.acp.messages import CallContent, CallUpdate, Extras
from sessions_app.agents.acp.replacements import replaced_in
from sessions_app.models import Step
from sessions_app.tools import ansi
from sessions_app.tools.base import Card, Result
from sessions_app.tools.files.change_card import ChangeCard
from sessions_app.tools.shell.command_card import CommandCard, result_of, result_text

OUTPUT_CHARACTERS = 1_000_000
FILE_KINDS = ("edit", "delete", "move")
READ_ONLY_KINDS = ("read", "search", "think", "fetch", "switch_mode")
VERBS = {"delete": "Delete", "move": "Move", "search": "Search", "think": "Think", "fetch": "Fetch"}
WISHES = {"execute": "run a command", "edit": "change a file", "delete": "delete a file", "read": "read a file"}


@dataclass
class Call:
    known_since: datetime
    """When it was last heard of before its end. It cannot have begun much earlier."""
    title: str = ""
    kind: str = "other"
    status: str = "pending"
    input: Any = None
    paths: list[str] = field(default_factory=list)
    diffs: list[CallContent] = field(default_factory=list)
    text: str = ""
    printed: str = ""
    exit_code: int | None = None
    mcp_server: str = ""

    def merge(self, update: CallUpdate) -> None:
        self.title = update.title or self.title
        self.kind = update.kind or self.kind
        self.status = update.status or self.status
        self.input = update.raw_input or self.input
        content = update.content or []
        self.diffs = [part for part in content if part.type == "diff"] or self.diffs
        named = [*(diff.path for diff in self.diffs), *(location.path for location in update.locations or [])]
        self.paths = list(dict.fromkeys(filter(None, named))) or self.paths
        self.text = "\n".join(filter(None, (part.content.text for part in content))) or self.text
        if update.extras:
            self._merge_extras(update.extras)
        self._merge_raw_output(update.raw_output)

    def _merge_extras(self, extras: Extras) -> None:
        self.mcp_server = extras.mcp_server or self.mcp_server
        if extras.is_mcp_tool_call and isinstance(self.input, dict):
            self.mcp_server = str(self.input.get("server", self.mcp_server))
        if extras.terminal_output:
            self.printed = (self.printed + extras.terminal_output.data)[-OUTPUT_CHARACTERS:]
        if extras.terminal_exit:
            self.exit_code = extras.terminal_exit.exit_code

    def _merge_raw_output(self, output: Any) -> None:
        match output:
            case {"metadata": {"exit": int(code)}} | {"exit_code": int(code)}:
                self.exit_code = code
        match output:
            case {"formatted_output": str(whole)}:
                # What Codex streams lacks the first line.
                self.printed = whole[-OUTPUT_CHARACTERS:]
            case str(text):
                self.text = self.text or text

    @property
    def has_ended(self) -> bool:
        return self.status in ("completed", "failed")

    @property
    def has_failed(self) -> bool:
        """A command that ran has not, whatever its exit code."""
        return self.status == "failed" and not (self.tool == "bash" and self.exit_code)

    @property
    def has_details(self) -> bool:
        return bool(self.input or self.paths)

    @property
    def may_write(self) -> bool:
        return self.kind not in READ_ONLY_KINDS

    @property
    def edited_paths(self) -> list[str]:
        return self.paths if self.kind in FILE_KINDS and self.status == "completed" else []

    @property
    def replacements(self) -> list[tuple[str, str]]:
        """Each old text with its new one, from the call's comparisons or else from its arguments."""
        return [(diff.old_text, diff.new_text or "") for diff in self.diffs if diff.old_text] or replaced_in(self.input)

    @property
    def hides_old_text(self) -> bool:
        """Whether it changes one file, and its report does not make a whole comparison."""
        return self.tool == "edit" and (len(self.diffs) != 1 or not self.diffs[0].old_text)

    @property
    def wish(self) -> str:
        if self.mcp_server:
            return "use a tool of an MCP server"
        return WISHES.get(self.kind, "take this step")

    @property
    def output(self) -> str:
        return self.printed or self.text

    @property
    def tool(self) -> str:
        if self.mcp_server:  # Codex gives these the kind of a command.
            return "Step"
        if self.kind == "execute":
            return "bash"
        if self.kind in ("edit", "read") and len(self.paths) == 1:
            return self.kind
        return "Edit" if self.kind == "edit" else VERBS.get(self.kind, "Step")

    @property
    def arguments(self) -> dict[str, Any]:
        if self.tool == "bash":
            return self._command_arguments()
        arguments: dict[str, Any] = {"description": self.title}
        if self.tool in ("edit", "read"):
            arguments = {"file_path": self.paths[0]}
        elif self.paths:
            arguments["paths"] = self.paths
        if self.input:
            arguments["input"] = self.input
        elif self.diffs:
            arguments["input"] = [
                {"path": diff.path, "old": diff.old_text, "new": diff.new_text} for diff in self.diffs
            ]
        return arguments

    def _command_arguments(self) -> dict[str, Any]:
        given = self.input if isinstance(self.input, dict) else {}
        command = given.get("command") or self.title
        if isinstance(command, list):
            command = shlex.join(map(str, command))
        arguments = {"command": str(command)}
        if description := given.get("description"):
            arguments["description"] = str(description)
        if folder := given.get("workdir") or given.get("cwd"):
            arguments["workdir"] = str(folder)
        return arguments

    def card(self) -> Card | None:
        """While it runs, or waits for approval."""
        if self.tool == "bash":
            return CommandCard()
        if self.tool != "edit" or len(self.diffs) != 1:
            return None
        diff = self.diffs[0]
        before = None if diff.old_text is None else diff.old_text.encode(errors="replace")
        return ChangeCard.between(before, (diff.new_text or "").encode(errors="replace"))

    def result(self) -> Result:
        if self.tool != "bash":
            return Result(ansi.plain(self.output) or "Done.", self.card())
        if self.exit_code is None:
            return Result(result_text(self.output, ending=""))
        return result_of(self.exit_code, self.output)

    def is_shown_by(self, step: Step) -> bool:
        """Whether an approval card for the step, with the call's card as it is now, shows all that is asked."""
        if step.tool != self.tool or not isinstance(step.arguments, dict):
            return False
        asked = self.arguments
        asked.pop("description", None)
        if self.tool == "edit" and len(self.diffs) == 1:
            del asked["input"]
        return all(step.arguments.get(name) == value for name, value in asked.items())
