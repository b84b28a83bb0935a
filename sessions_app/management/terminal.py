"""Text for a terminal. What a model, a file or a file's name holds must not be able to drive it, or to hide in it."""

from typing import Any

from django.template.defaultfilters import pluralize

from review_app import visible
from review_app.fields import storable


def text(words: str) -> str:
    """Keeps line breaks and tabs. Every other control character is written out, as in `\\x1b`."""
    return visible.text(storable(words))


def line(words: str) -> str:
    """For a name, or a line that holds one: a line break in it is written out too, so it cannot forge a line."""
    return visible.line(storable(words))


def card(changes: dict[str, Any]) -> list[str]:
    """Returns the lines for changed files, from their JSON."""
    lines = []
    if count := changes["total_files"]:
        lines.append(f"Edited {count} file{pluralize(count)}  +{changes['added']} -{changes['removed']}")
    for file in changes["files"]:
        counts = file["kind"] if file["added"] is None else f"+{file['added']} -{file['removed']}"
        lines.append(f"  {file['path']}  {counts}")
    if "problem" in changes:
        lines.append(changes["problem"])
    return lines
