"""Claude Code takes Oda's hooks as a plugin, since a second `--settings` would replace the person's."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sessions_app.agents import programs
from sessions_app.agents.acp.launch import Start
from sessions_app.agents.terminal.dialect import LATEST, Place
from sessions_app.agents.terminal.dialects.arguments import value_of
from sessions_app.agents.terminal.dialects.command_hooks import CommandHooks
from sessions_app.agents.terminal.dialects.tools import called, text_of
from sessions_app.agents.terminal.dialects.transcript import Transcript
from sessions_app.agents.terminal.events import Ended, Event, Prompted, Returned, Said

TURN_HOOKS = ("SessionStart", "UserPromptSubmit", "MessageDisplay", "Stop", "StopFailure")
TOOL_HOOKS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch")
WAKER = {"asyncRewake": True, "timeout": 7 * 24 * 3600, "rewakeMessage": "Oda:", "rewakeSummary": "A message from Oda"}
EXIT_CODE = re.compile(r"Exit code (\d+)\n?")


class Claude(CommandHooks):
    name = "claude"
    program = programs.CLAUDE_CODE
    package = "@anthropic-ai/claude-code"

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._transcript = Transcript(self.state_folder(place.environment))
        self._prompt_id = None
        self._saying = ""
        self._said = ""

    @classmethod
    def resumed_by(cls, arguments: Sequence[str]) -> str:
        if "--fork-session" in arguments:
            return ""
        if value_of(arguments, "--continue", "-c") is not None:
            return LATEST
        return value_of(arguments, "--resume", "-r") or ""

    @classmethod
    def is_trusted(cls, folder: Path, environment: Mapping[str, str]) -> bool:
        file = Path(environment.get("CLAUDE_CONFIG_DIR") or environment["HOME"], ".claude.json")
        try:
            return json.loads(file.read_bytes())["projects"][str(folder)]["hasTrustDialogAccepted"] is True
        except (OSError, ValueError, LookupError, TypeError):
            return False

    def start(self, arguments: Sequence[str]) -> Start:
        hook: dict[str, object] = {"type": "command", "command": self.install_hook()}
        # Claude wakes when a hook in the background exits with 2. That works once, so each turn's end starts another.
        wait = f'words=$({hook["command"]} wait); [ -z "$words" ] || {{ echo "$words" >&2; exit 2; }}'
        waker = hook | WAKER | {"command": wait}
        hooks = {name: [{"hooks": [hook]}] for name in (*TURN_HOOKS, *TOOL_HOOKS)}
        hooks |= {name: [{"hooks": [hook, waker]}] for name in ("SessionStart", "Stop")}
        plugin = self.place.scratch / "oda"
        (plugin / "hooks").mkdir(parents=True)
        (plugin / "hooks/hooks.json").write_text(json.dumps({"hooks": hooks}))
        variables = {"DISABLE_TELEMETRY": "1", "DISABLE_ERROR_REPORTING": "1", "DISABLE_AUTOUPDATER": "1"}
        return Start([self.name, "--plugin-dir", str(plugin), *arguments], variables)

    def events_of(self, name: str, payload: dict[str, Any]) -> list[Event]:
        match name:
            case "UserPromptSubmit":
                return self._prompted(payload)
            case "PreToolUse":
                return [called(payload["tool_use_id"], payload["tool_name"], payload["tool_input"])]
            case "PostToolUse":
                return [Returned(payload["tool_use_id"], text_of(payload["tool_response"]))]
            case "PostToolUseFailure":
                return [_failure(payload["tool_use_id"], payload["error"])]
            case "PostToolBatch":
                # A call that is still open by now was refused before it ran.
                calls = payload["tool_calls"]
                return [_failure(call["tool_use_id"], text_of(call.get("tool_response"))) for call in calls]
            case "MessageDisplay":
                self._saying += payload["delta"]
                return self._say(self._saying) if payload["final"] else []
            case "Stop":
                return [*self._say(payload.get("last_assistant_message") or ""), Ended()]
            case "StopFailure":
                return [Ended(error=payload.get("last_assistant_message") or payload["error"])]
        return []

    def catch_up(self) -> list[Event]:
        for record in self._transcript.new_records():
            match record:
                case {"type": "user", "promptId": self._prompt_id, "message": {"content": [{"text": str(text)}]}}:
                    if text.startswith("[Request interrupted by user") and not record.get("isSidechain"):
                        return [Ended(was_cut_short=True)]
        return []

    def _prompted(self, payload: dict[str, Any]) -> list[Event]:
        text = payload["prompt"]
        prompt_id = payload.get("prompt_id")
        joins_turn = prompt_id is not None and prompt_id == self._prompt_id
        missed = self.catch_up()
        if not joins_turn:
            self._prompt_id = prompt_id
            self._saying = self._said = ""
            self._transcript.follow(payload.get("transcript_path") or "")
        return [*missed, Prompted(text, joins_turn, is_from_program=text.startswith("<task-notification>"))]

    def _say(self, text: str) -> list[Event]:
        """Returns these words unless they were the last, since the answer is reported twice."""
        self._saying = ""
        if text.strip() in ("", self._said):
            return []
        self._said = text.strip()
        return [Said(self._said)]


def _failure(call_id: str, error: str) -> Returned:
    if found := EXIT_CODE.match(error):
        return Returned(call_id, error[found.end() :], exit_code=int(found[1]))
    return Returned(call_id, error, has_failed=True)
