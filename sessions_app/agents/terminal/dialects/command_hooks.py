"""What Claude Code, Codex and Gemini CLI share: each runs a command for an event, with much the same payload."""

import json
import shlex
import shutil
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sessions_app.agents.terminal.dialect import HOOK, Dialect
from sessions_app.agents.terminal.events import Event, Opened


class CommandHooks(Dialect):
    prompt_event = "UserPromptSubmit"

    @classmethod
    def state_folder(cls, environment: Mapping[str, str]) -> Path:
        folder = cls.program.state[0]
        return Path(environment.get(folder.variable) or Path(environment["HOME"], folder.usual_place), folder.inside)

    def install_hook(self) -> str:
        """Returns the hook's command. It runs a copy, since the sandbox may hide the folder that Oda is in."""
        copy = shutil.copy(HOOK, self.place.scratch)
        return shlex.join(["bash", str(copy)])

    def read(self, payload: dict[str, Any]) -> list[Event]:
        name = payload["hook_event_name"]
        is_subagents = bool(payload.get("agent_id"))
        if is_subagents and "Tool" not in name:
            return []
        events = self.events_of(name, payload)
        if name in ("SessionStart", self.prompt_event):
            return [Opened(payload["session_id"]), *events]
        return events

    @abstractmethod
    def events_of(self, name: str, payload: dict[str, Any]) -> list[Event]:
        """Returns what the hook of this name says, apart from which conversation it is in."""

    def reply_to_prompt(self, words: str) -> str:
        return json.dumps({"hookSpecificOutput": {"hookEventName": self.prompt_event, "additionalContext": words}})
