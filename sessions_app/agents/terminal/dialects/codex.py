"""Codex takes Oda's hooks as `-c` options. Its transcript has the exit codes, and the words between calls."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sessions_app.agents import programs
from sessions_app.agents.acp.launch import Start
from sessions_app.agents.terminal.dialect import LATEST, WAKING_WORDS, Place
from sessions_app.agents.terminal.dialects.base import BaseDialect, Payload
from sessions_app.agents.terminal.dialects.settings import setting
from sessions_app.agents.terminal.dialects.tools import text_of
from sessions_app.agents.terminal.events import Ended, Event, Returned, Rewound

HOOKS = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "Interrupt")
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Codex(BaseDialect):
    name = "codex"
    program = programs.CODEX
    package = "@openai/codex"

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._opened = ("", "")
        self._left_running: list[Event] = []

    @classmethod
    def resumed_by(cls, arguments: Sequence[str]) -> str:
        if "resume" not in arguments:
            return ""
        return next(filter(UUID.fullmatch, arguments), LATEST if "--last" in arguments else "")

    @classmethod
    def is_trusted(cls, folder: Path, environment: Mapping[str, str]) -> bool:
        file = cls.state_folder(environment) / "config.toml"
        return bool(setting(file, "projects", str(folder), "trust_level") == "trusted")

    def start(self, arguments: Sequence[str]) -> Start:
        command = self.install_hook()
        settings = [f'hooks.{name}=[{{hooks=[{{type="command",command={_quoted(command)}}}]}}]' for name in HOOKS]
        reviews = ",".join(_review_of(name, command) for name in HOOKS)
        folder = _quoted(str(self.place.access.workspace))
        settings += [f"hooks.state={{{reviews}}}", f'projects={{{folder}={{trust_level="trusted"}}}}']
        # An update could not be installed, and its host would ask.
        settings.append("check_for_update_on_startup=false")
        options = [word for value in settings for word in ("-c", value)]
        # Its shared background server would be outside the sandbox.
        if "--no-daemon" not in arguments:
            options.append("--no-daemon")
        return Start([self.name, *options, *arguments])

    def read_hook(self, name: str, payload: Payload) -> list[Event]:
        if name == "Stop":
            left_running, self._left_running = self._left_running, []
            return left_running + super().read_hook(name, payload)
        if name != "SessionStart":
            return super().read_hook(name, payload)
        # After a rewind the same conversation goes on in a new transcript.
        conversation, transcript = self._opened
        self._opened = (payload["session_id"], payload["transcript_path"])
        return [Rewound()] if conversation == payload["session_id"] and transcript != payload["transcript_path"] else []

    def read_record(self, record: Any) -> list[Event]:
        match record:
            case {"payload": {"item": {"type": "AgentMessage", "content": content}}}:
                return self.say(text_of(content))
            case {"payload": {"item": {"type": "CommandExecution", "id": str(call), "exit_code": int(code)} as item}}:
                return [Returned(call, text_of(item.get("aggregated_output")), exit_code=code)]
            case {"payload": {"item": {"type": "FileChange", "id": str(call), "status": status} as item}}:
                return [Returned(call, text_of(item), has_failed=status != "completed")]
            case {"payload": {"call_id": str(call), "output": str(output)}} if "Process running with" in output:
                # Its exit code may yet come. If not, this is all that is known when the turn ends.
                self._left_running.append(Returned(call, output))
            case {"payload": {"call_id": str(call), "output": str(output)}}:
                # A call that is still open by now had no hook after it, so it failed.
                return [Returned(call, output, has_failed=True)]
            case {"payload": {"type": "task_complete", "turn_id": self.turn_id, "error": {"message": str(error)}}}:
                return [Ended(error=error)]
        return []

    def waking_command(self, conversation: str) -> list[str]:
        return [self.name, "queue", f"--thread={conversation}", "--message", WAKING_WORDS]


def _quoted(text: str) -> str:
    """Returns a string in TOML, which has no escapes for halves of a character."""
    return json.dumps(text, ensure_ascii=False)


def _review_of(name: str, command: str) -> str:
    """Returns the setting by which Codex takes this one hook as reviewed. The person's own stay as they are."""
    event = re.sub(r"\B([A-Z])", r"_\1", name).lower()
    hook = {"async": False, "command": command, "timeout": 1 if name == "Interrupt" else 600, "type": "command"}
    described = json.dumps({"event_name": event, "hooks": [hook]}, separators=(",", ":"), ensure_ascii=False)
    digest = hashlib.sha256(described.encode()).hexdigest()
    return f'"/<session-flags>/config.toml:{event}:0:0"={{trusted_hash="sha256:{digest}"}}'
