"""The files that a step's call names, for Oda's own tools and for another agent's."""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from review_app.access import Access
from review_app.errors import Refusal
from review_app.storage.files import resolve
from sessions_app.models import Step
from sessions_app.tools.catalog import TOOLS

AGENTS_NAMES_FOR_A_FILE = ("path", "file_path", "filePath")
# A call that stays on its page has no address, and one that fails has no card. The result always names the page.
FILE_IN_BROWSER = re.compile(r"\(file://([^\s?#]*)\S*\)$", re.MULTILINE)


def names_in(step: Step) -> list[str]:
    """Returns them as they were written."""
    arguments = step.arguments
    if not isinstance(arguments, dict):
        return []
    names = [arguments.get("file_path")]
    if step.tool == "grep":
        names.append(arguments.get("path"))
    if step.tool == "browser":
        names += map(unquote, FILE_IN_BROWSER.findall(step.result))
    if step.tool not in TOOLS:
        # Another agent's edit of several files holds all their changes.
        names += [file["name"] for file in step.changed_files.listed if file["is_safety_copy"]]
        names += paths if isinstance(paths := arguments.get("paths"), list) else []
        given = arguments.get("input")
        for part in given if isinstance(given, list) else [given]:
            if isinstance(part, dict):
                names += [part.get(key) for key in AGENTS_NAMES_FOR_A_FILE]
    return [name for name in names if name and isinstance(name, str)]


def paths_in(step: Step, access: Access | None) -> list[Path]:
    """Returns where they lead. Without a workspace's access there are none."""
    paths = []
    for name in names_in(step):
        with suppress(Refusal):  # No file has such a name.
            paths += [resolve(access, name)] if access else []
    return paths
