"""Gemini CLI takes hooks only from its settings, so the sandbox shows it a copy of those with Oda's added."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from uuid import uuid4

from sessions_app.agents import programs
from sessions_app.agents.acp import gemini_trust
from sessions_app.agents.acp.launch import Start
from sessions_app.agents.terminal.dialect import LATEST, CannotHook, Place
from sessions_app.agents.terminal.dialects.base import BaseDialect, Payload
from sessions_app.agents.terminal.dialects.settings import option, parse_json, text_in
from sessions_app.agents.terminal.dialects.tools import called, text_of
from sessions_app.agents.terminal.events import Ended, Event, Prompted, Returned

HOOKS = ("SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent")
COMMAND_RESULT = re.compile(r"Output: (.*?)(?:\nExit Code: (\d+))?\nProcess Group PGID: \d+", re.DOTALL)


class Gemini(BaseDialect):
    name = "gemini"
    program = programs.GEMINI_CLI
    package = programs.GEMINI_CLI.package
    prompt_hook = "BeforeAgent"

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._open_calls: dict[str, Payload] = {}

    @classmethod
    def resumed_by(cls, arguments: Sequence[str]) -> str:
        named = option(arguments, "--resume", "-r")
        # A number is a place in its own list, which only it knows.
        if named is None or named.isdigit():
            return ""
        return named or LATEST

    @classmethod
    def is_trusted(cls, folder: Path, environment: Mapping[str, str]) -> bool:
        return gemini_trust.trusts(folder, environment)

    def start(self, arguments: Sequence[str]) -> Start:
        if not self.place.can_substitute:
            raise CannotHook("Gemini CLI takes hooks only from its settings, and only bubblewrap can add to those.")
        file = self.state_folder(self.place.environment) / "settings.json"
        hook = {"type": "command", "name": "Oda", "command": self.install_hook(), "timeout": 600_000}
        try:
            settings = parse_json(text_in(file))
            if not settings.get("hooks"):
                # It would announce Oda's hooks at every step.
                settings.setdefault("hooksConfig", {}).setdefault("notifications", False)
            settings.setdefault("general", {})["enableAutoUpdate"] = False
            for name in HOOKS:
                settings.setdefault("hooks", {}).setdefault(name, []).append({"hooks": [hook]})
        except (ValueError, AttributeError, TypeError) as error:
            raise CannotHook(f"Oda cannot read the settings in {file}.") from error
        copy = self.place.scratch / file.name
        copy.write_text(json.dumps(settings))
        return Start([self.name, *arguments], substitutes={file: copy})

    def prompted(self, payload: Payload) -> Prompted:
        self._open_calls.clear()
        return super().prompted(payload)

    def read_hook(self, name: str, payload: Payload) -> list[Event]:
        match name:
            case "BeforeTool":
                call = called(uuid4().hex, payload)
                self._open_calls[call.id] = payload
                return [call]
            case "AfterTool":
                return [_result(self._close_call(payload), payload["tool_response"])]
            case "AfterAgent" if self.said or payload["prompt_response"] == "[no response text]":
                return [Ended()]
            case "AfterAgent":
                # This joins all the words of the turn, so it serves only where the transcript did not.
                return [*self.say(payload["prompt_response"]), Ended()]
        return []

    def _close_call(self, after: Payload) -> str:
        """Returns the id that Oda gave the call. Gemini gives none, and the person may have changed the input."""
        of_tool = [key for key, before in self._open_calls.items() if before["tool_name"] == after["tool_name"]]
        same = [key for key in of_tool if self._open_calls[key]["tool_input"] == after["tool_input"]]
        call_id = [*same, *reversed(of_tool), ""][0]
        self._open_calls.pop(call_id, None)
        return call_id

    def read_record(self, record: Any) -> list[Event]:
        match record:
            case {"type": "gemini", "content": str(text)}:
                return self.say(text)
            case {"type": "info", "content": "Request cancelled."}:
                return [Ended(was_cut_short=True)]
            case {"type": "error", "content": str(text)} if text.startswith("[API Error"):
                return [Ended(error=text)]
        return []


def _result(call_id: str, response: Payload) -> Returned:
    text = text_of(response.get("llmContent"))
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    if found := COMMAND_RESULT.fullmatch(text):
        return Returned(call_id, found[1].removeprefix("(empty)"), exit_code=int(found[2] or 0))
    return Returned(call_id, text, has_failed=bool(response.get("error")))
