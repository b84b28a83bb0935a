"""Asks before a step reads one of the person's keys or sign-ins."""

import os
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from review_app.access import Access
from review_app.errors import NobodyToAsk
from review_app.storage.files import resolve
from review_app.visible import first_of
from sessions_app.agents.protocol import StepRecorder
from sessions_app.executors import in_thread
from sessions_app.models import Mode, Step
from sessions_app.models.rules import Rule, RuleKind
from sessions_app.runner.stage import Stage
from sessions_app.tools.base import Tool
from sessions_app.tools.shell.without_copy import paths_denied_before

NAMED = 5
MOST_WORDS = 200
LONGEST_PATH = 1000
BETWEEN_WORDS = re.compile(r"[\s;&|<>()='`,\0]")
# What follows the line that opens a here-document is text, which may well speak of such a file.
HERE_DOCUMENT = re.compile(r"(?<!<)<<(?!<)([^\n]*).*", re.DOTALL)
HOME_VARIABLE = re.compile(r"\$HOME\b|\$\{HOME\}")


class Credentials(Stage):
    async def before_tool(self, step: StepRecorder, tool: Tool[Any]) -> None:
        reads_files = tool.needs_workspace and (tool.read_only or tool.name == "bash")
        if not (reads_files and step.access.credentials):
            return
        wanted = await in_thread(_wanted_by, step.step, step.access)
        if not wanted:
            return
        names = ", ".join(first_of([_short(path) for path in wanted], NAMED))
        rules = [Rule(RuleKind.CREDENTIAL, str(path)) for path in wanted]
        try:
            await step.ask(f"read {names}, which may hold a key or a sign-in", rules=rules)
        except NobodyToAsk:
            raise NobodyToAsk(f"{names} may hold a key or a sign-in, and nobody is here to allow reading it") from None
        step.reveal(wanted)


def _wanted_by(step: Step, access: Access) -> list[Path]:
    """Returns the credentials that the call names, or that were denied to the command which it repeats."""
    arguments = step.arguments
    assert isinstance(arguments, dict)
    if step.tool != "bash":
        paths = [resolve(access, str(arguments.get("file_path") or arguments.get("path") or "."))]
    elif arguments.get("sandbox_permissions") == Mode.FULL_ACCESS:
        paths = []  # That asks for itself.
    else:
        command = str(arguments["command"])
        paths = [*_named_in(command, access), *paths_denied_before(step, command)]
    return list(dict.fromkeys(filter(None, map(access.credential_at, paths))))


def _named_in(command: str, access: Access) -> list[Path]:
    """This only spares a denial and a retry. What it misses stays hidden."""
    plain = HOME_VARIABLE.sub("~", HERE_DOCUMENT.sub(r" \1", command).replace('"', ""))
    words = [word for word in dict.fromkeys(BETWEEN_WORDS.split(plain)) if "/" in word or word.startswith(".")]
    paths = []
    for word in [word for word in words if len(word) < LONGEST_PATH][:MOST_WORDS]:
        path = Path(os.path.realpath(access.workspace / os.path.expanduser(word.encode(errors="replace").decode())))
        paths.append(path)
        paths += [credential for credential in access.credentials if _matches(credential, path)]
    return paths


def _matches(credential: Path, pattern: Path) -> bool:
    """Whether a shell would expand the pattern to it. A `*` does not match a leading dot."""
    if len(credential.parts) != len(pattern.parts):
        return False
    pairs = zip(credential.parts, pattern.parts, strict=True)
    return all(fnmatchcase(name, part) and name.startswith(".") == part.startswith(".") for name, part in pairs)


def _short(path: Path) -> str:
    home = Path.home().resolve()
    return f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
