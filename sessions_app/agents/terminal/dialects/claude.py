"""Claude Code takes Oda's hooks as a plugin, since a second `--settings` would replace the person's."""

import json
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sessions_app.agents import programs
from sessions_app.agents.acp.launch import Start
from sessions_app.agents.terminal.dialect import LATEST, CannotHook, Place
from sessions_app.agents.terminal.dialects.base import BaseDialect, Payload
from sessions_app.agents.terminal.dialects.settings import option, setting
from sessions_app.agents.terminal.dialects.tools import called, text_of
from sessions_app.agents.terminal.events import Ended, Event, Prompted, Returned, Rewound

TURN_HOOKS = ("SessionStart", "UserPromptSubmit", "MessageDisplay", "Stop", "StopFailure")
TOOL_HOOKS = ("PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch")
# Claude wakes when a hook in the background exits with 2. Where nobody attends it, it would wait for that hook.
WAIT = (
    '[ "$CLAUDE_CODE_SESSION_ATTENDED" = 0 ] && exit; words=$({hook} wait); [ -z "$words" ] && exit; '
    'echo "$words" >&2; exit 2'
)
WAKER = {"asyncRewake": True, "timeout": 7 * 24 * 3600, "rewakeMessage": "Oda:", "rewakeSummary": "A message from Oda"}
# Its statistics go to other companies' hosts, each of which would ask. An update could not be installed.
VARIABLES = {"DISABLE_TELEMETRY": "1", "DISABLE_ERROR_REPORTING": "1", "DISABLE_AUTOUPDATER": "1"}
# It does not wait for the hook that reports a failed model.
LATE_HOOK_MILLISECONDS = 1500
EXIT_CODE = re.compile(r"Exit code (\d+)\n?")


class Claude(BaseDialect):
    name = "claude"
    program = programs.CLAUDE_CODE
    package = "@anthropic-ai/claude-code"
    turn_key = "prompt_id"

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._streamed = ""
        self._calls: set[str] = set()
        self._parents_of_prompts: set[tuple[str, str | None]] = set()
        self._unanswered: tuple[str, float] | None = None
        """The conversation and the time, in milliseconds, of a prompt that no other hook has followed."""

    @classmethod
    def resumed_by(cls, arguments: Sequence[str]) -> str:
        if "--fork-session" in arguments:
            return ""
        if option(arguments, "--continue", "-c") is not None:
            return LATEST
        return option(arguments, "--resume", "-r") or ""

    @classmethod
    def is_trusted(cls, folder: Path, environment: Mapping[str, str]) -> bool:
        file = Path(environment.get("CLAUDE_CONFIG_DIR") or environment["HOME"], ".claude.json")
        return setting(file, "projects", str(folder), "hasTrustDialogAccepted") is True

    def start(self, arguments: Sequence[str]) -> Start:
        hook: Payload = {"type": "command", "command": self.install_hook()}
        waker = hook | WAKER | {"command": WAIT.format(hook=hook["command"])}
        hooks = {name: [{"hooks": [hook]}] for name in (*TURN_HOOKS, *TOOL_HOOKS)}
        if option(arguments, "--print", "-p") is None:
            # A waker works once, and a wake comes back as a prompt.
            hooks |= {name: [{"hooks": [hook, waker]}] for name in ("SessionStart", "UserPromptSubmit")}
        try:
            # It runs no hook of a plugin without this folder, and the sandbox keeps it from making one.
            (self.state_folder(self.place.environment) / "plugins/data/oda-inline").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise CannotHook(f"Oda cannot make {error.filename}.") from error
        plugin = self.place.scratch / "oda"
        (plugin / "hooks").mkdir(parents=True)
        (plugin / "hooks/hooks.json").write_text(json.dumps({"hooks": hooks}))
        return Start([self.name, "--plugin-dir", str(plugin), *arguments], VARIABLES)

    def prompted(self, payload: Payload) -> Prompted:
        event = super().prompted(payload)
        if not event.joins_turn:
            self._streamed = ""
            self._unanswered = (payload["session_id"], time.time() * 1000)
        return replace(event, is_from_program=event.text.startswith("<task-notification>"))

    def read_hook(self, name: str, payload: Payload) -> list[Event]:
        self._unanswered = None
        match name:
            case "PreToolUse":
                self._calls.add(payload["tool_use_id"])
            case "PostToolUseFailure":
                return [_failure(payload["tool_use_id"], payload["error"])]
            case "PostToolBatch":
                return [event for call in payload["tool_calls"] for event in self._refused(call)]
            case "MessageDisplay" if payload["final"]:
                text, self._streamed = self._streamed + payload["delta"], ""
                return self.say(text)
            case "MessageDisplay":
                self._streamed += payload["delta"]
        return super().read_hook(name, payload)

    def _refused(self, call: Payload) -> list[Event]:
        """Fails a call that is still open after its batch. One that was not valid has had no hook at all."""
        call_id = call["tool_use_id"]
        failure = _failure(call_id, text_of(call.get("tool_response")))
        return [failure] if call_id in self._calls else [called(call_id, call), failure]

    def catch_up(self) -> list[Event]:
        events = super().catch_up()
        if self._unanswered and self._has_been_idle_since(*self._unanswered):
            self._unanswered = None
            events.append(Ended(was_cut_short=True))
        return events

    def _has_been_idle_since(self, conversation: str, moment: float) -> bool:
        """Esc before any answer leaves no line in the transcript. Only the process's status file shows it."""
        for file in self.state_folder(self.place.environment).glob("sessions/*.json"):
            match setting(file):
                case {"sessionId": found, "status": "idle", "statusUpdatedAt": int(since)} if found == conversation:
                    return moment < since < time.time() * 1000 - LATE_HOOK_MILLISECONDS
        return False

    def read_record(self, record: Any) -> list[Event]:
        match record:
            case {"type": "user", "promptId": self.turn_id, "message": {"content": [{"text": str(text)}]}}:
                if text.startswith("[Request interrupted by user"):
                    return [Ended(was_cut_short=True)]
            case {"type": "user", "sessionId": str(), "parentUuid": str() | None, "message": {"content": str()}}:
                parent = (record["sessionId"], record["parentUuid"])
                if parent in self._parents_of_prompts:
                    return [Rewound()]
                self._parents_of_prompts.add(parent)
        return []


def _failure(call_id: str, error: str) -> Returned:
    if found := EXIT_CODE.match(error):
        return Returned(call_id, error[found.end() :], exit_code=int(found[1]))
    return Returned(call_id, re.sub("</?tool_use_error>", "", error), has_failed=True)
