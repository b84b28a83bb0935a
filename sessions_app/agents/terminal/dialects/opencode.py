"""opencode has no hook commands. It loads `opencode.js`, which sends Oda payloads in the others' shape."""

import json
import mmap
import shutil
from collections.abc import Sequence
from pathlib import Path

from sessions_app.agents import programs
from sessions_app.agents.acp.launch import Start
from sessions_app.agents.terminal.dialect import LATEST, CannotHook
from sessions_app.agents.terminal.dialects.base import BaseDialect, Payload
from sessions_app.agents.terminal.dialects.settings import option, parse_json
from sessions_app.agents.terminal.dialects.tools import text_of
from sessions_app.agents.terminal.events import Event, Returned, Rewound

PLUGIN = Path(__file__).with_suffix(".js")
CONFIG = "OPENCODE_CONFIG_CONTENT"
SERVERLESS_COMMANDS = {"acp", "pair", "serve", "service", "uninstall", "update", "upgrade"}


class Opencode(BaseDialect):
    name = "opencode"
    program = programs.OPENCODE
    package = programs.OPENCODE.package

    @classmethod
    def resumed_by(cls, arguments: Sequence[str]) -> str:
        if "--fork" in arguments:
            return ""
        latest = "" if option(arguments, "--continue", "-c") is None else LATEST
        return option(arguments, "--session", "-s") or latest

    def start(self, arguments: Sequence[str]) -> Start:
        plugin = self.place.scratch / "oda"
        plugin.mkdir()
        shutil.copy(PLUGIN, plugin / "index.js")
        try:
            config = parse_json(self.place.environment.get(CONFIG, ""))
            config.setdefault("plugins" if "plugins" in config else "plugin", []).append(str(plugin))
        except (ValueError, AttributeError, TypeError) as error:
            raise CannotHook(f"Oda cannot read the settings in {CONFIG}.") from error
        # The background server of version 2 is shared, so it would be outside the sandbox, and have no plugin.
        options = ["--standalone"] if self._would_use_shared_server(arguments) else []
        return Start([self.name, *options, *arguments], {CONFIG: json.dumps(config), **self.program.variables})

    def _would_use_shared_server(self, arguments: Sequence[str]) -> bool:
        """Looks for the option in the program's file. Version 1 refuses it, and is slow to tell its version."""
        if option(arguments, "--standalone", "--server") is not None or SERVERLESS_COMMANDS & set(arguments[:1]):
            return False
        path = shutil.which(self.name, path=self.place.environment.get("PATH")) or ""
        try:
            with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return content.find(b"--standalone") >= 0
        except (OSError, ValueError):
            return False

    def read_hook(self, name: str, payload: Payload) -> list[Event]:
        match name:
            case "ToolResult":
                output = text_of(payload.get("output"))
                return [Returned(payload["tool_use_id"], output, payload.get("exit"), "failed" in payload)]
            case "Text":
                return self.say(payload["text"])
            case "Rewind":
                return [Rewound()]
        return super().read_hook(name, payload)

    def reply_to_prompt(self, words: str) -> str:
        return words
