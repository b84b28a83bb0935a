"""What the programs share. Their payloads follow Claude Code's, and a transcript tells what the hooks leave out."""

import json
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sessions_app.agents.terminal.dialect import HOOK, Dialect, Place
from sessions_app.agents.terminal.dialects.tools import called, text_of
from sessions_app.agents.terminal.dialects.transcript import Transcript
from sessions_app.agents.terminal.events import Ended, Event, Opened, Prompted, Returned, Said

Payload = dict[str, Any]


class BaseDialect(Dialect):
    prompt_hook = "UserPromptSubmit"
    turn_key = "turn_id"

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.transcript = Transcript(self.state_folder(place.environment))
        self.turn_id: str | None = None
        self.said = ""

    @classmethod
    def state_folder(cls, environment: Mapping[str, str]) -> Path:
        return cls.program.state[0].place_in(environment)

    def install_hook(self) -> str:
        """Returns the hook's command. It runs a copy, since the sandbox may hide the folder that Oda is in."""
        copy = shutil.copy(HOOK, self.place.scratch)
        return shlex.join(["bash", str(copy)])

    def read(self, payload: Payload) -> list[Event]:
        name = payload["hook_event_name"]
        is_from_subagent = bool(payload.get("agent_id"))
        if is_from_subagent and "Tool" not in name:
            return []
        events = self.catch_up()
        if name in ("SessionStart", self.prompt_hook):
            events.append(Opened(payload["session_id"]))
        if name == self.prompt_hook:
            return [*events, self.prompted(payload)]
        return events + self.read_hook(name, payload)

    def prompted(self, payload: Payload) -> Prompted:
        turn_id = payload.get(self.turn_key)
        if turn_id and turn_id == self.turn_id:
            return Prompted(payload["prompt"], joins_turn=True)
        self.turn_id = turn_id
        self.said = ""
        self.transcript.follow(payload.get("transcript_path") or "")
        return Prompted(payload["prompt"])

    def read_hook(self, name: str, payload: Payload) -> list[Event]:
        match name:
            case "PreToolUse":
                return [called(payload["tool_use_id"], payload)]
            case "PostToolUse":
                return [Returned(payload["tool_use_id"], text_of(payload["tool_response"]))]
            case "Stop":
                return [*self.say(payload.get("last_assistant_message") or ""), Ended()]
            case "StopFailure":
                return [Ended(error=payload.get("last_assistant_message") or payload["error"])]
            case "Interrupt":
                return [Ended(was_cut_short=True)]
        return []

    def catch_up(self) -> list[Event]:
        return [event for record in self.transcript.new_records() for event in self.read_record(record)]

    def read_record(self, record: Any) -> list[Event]:
        """Returns what a line of the transcript says. Its format is internal, so an unknown line says nothing."""
        return []

    def say(self, text: str) -> list[Event]:
        """Returns these words unless they were the last, since an answer is reported twice."""
        if text.strip() in ("", self.said):
            return []
        self.said = text.strip()
        return [Said(self.said)]

    def reply_to_prompt(self, words: str) -> str:
        return json.dumps({"hookSpecificOutput": {"hookEventName": self.prompt_hook, "additionalContext": words}})
