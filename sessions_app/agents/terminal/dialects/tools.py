"""Describes a tool's call and its result, whichever program made it."""

import json
import os
import re
from typing import Any

from sessions_app.agents.terminal.events import Called

NAMES_BY_KIND = {
    "execute": "bash shell run_shell_command",
    "edit": "edit multiedit notebookedit write replace write_file apply_patch",
    "read": "read read_file read_many_files view_image",
    "search": "glob grep grep_search list list_directory",
    "fetch": "webfetch websearch web_fetch google_web_search",
    "think": "agent invoke_agent subagent task todowrite write_todos update_plan",
}
KINDS = {name: kind for kind, names in NAMES_BY_KIND.items() for name in names.split()}
PATH_KEYS = ("file_path", "filePath", "notebook_path", "path")
SUBJECT_KEYS = ("pattern", "url", "query", "description", "dir_path")
PATCH_COMMAND = re.compile(r"apply_patch <<\S+\n\*\*\* Begin Patch\n.*\n\*\*\* End Patch\n\w+\s*", re.DOTALL)
PATCHED_PATH = re.compile(r"^\*\*\* (?:\w+ File|Move to): (.+)$", re.MULTILINE)


def called(call_id: str, payload: dict[str, Any]) -> Called:
    tool, given = payload["tool_name"], payload["tool_input"]
    named = given if isinstance(given, dict) else {}
    paths = [named[key] for key in PATH_KEYS if isinstance(named.get(key), str)]
    patch = str(named.get("patchText") or named.get("command"))
    # Codex applies such a command itself, and runs no shell.
    if tool == "apply_patch" or PATCH_COMMAND.fullmatch(patch):
        tool, paths = "apply_patch", PATCHED_PATH.findall(patch)
    subject = next((named[key] for key in SUBJECT_KEYS if key in named), "")
    paths = [os.path.join(payload.get("cwd", ""), path) for path in paths]
    return Called(call_id, KINDS.get(tool.lower(), "other"), f"{tool} {subject}".strip(), given, paths)


def text_of(result: Any) -> str:
    """Returns the words in a tool's result, or else the result as JSON."""
    match result:
        case None:
            return ""
        case str(text) | {"text": str(text)} | {"file": {"content": str(text)}}:
            return text
        case {"stdout": str(output), "stderr": str(errors)}:
            return "\n".join(filter(None, [output, errors]))
        case list(parts) | {"content": list(parts)}:
            return "\n".join(map(text_of, parts))
        case {"type": "image"} | {"inlineData": _} | {"filePath": _}:
            return ""
    return json.dumps(result, ensure_ascii=False)
