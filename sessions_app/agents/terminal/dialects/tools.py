"""Describes a tool's call and its result, whichever program made it."""

import json
from typing import Any

from sessions_app.agents.terminal.events import Called

NAMES_BY_KIND = {
    "execute": "bash shell run_shell_command",
    "edit": "edit multiedit notebookedit write replace write_file apply_patch",
    "read": "read read_file read_many_files view_image",
    "search": "glob grep grep_search list list_directory",
    "fetch": "webfetch websearch web_fetch google_web_search",
    "think": "agent task todowrite write_todos update_plan",
}
KINDS = {name: kind for kind, names in NAMES_BY_KIND.items() for name in names.split()}
PATH_KEYS = ("file_path", "filePath", "notebook_path")
SUBJECT_KEYS = (*PATH_KEYS, "pattern", "url", "query", "description", "path", "dir_path")


def called(call_id: str, tool: str, arguments: Any) -> Called:
    kind = KINDS.get(tool.lower(), "other")
    named = arguments if isinstance(arguments, dict) else {}
    paths = [named[key] for key in PATH_KEYS if key in named]
    subject = next((named[key] for key in SUBJECT_KEYS if key in named), "")
    return Called(call_id, kind, f"{tool} {subject}".strip(), arguments, paths)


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
