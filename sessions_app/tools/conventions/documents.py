"""Reads the Markdown files that a project keeps for agents, under the chat's read rule."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.repository.layout import find_root
from review_app.storage.files import display, explained, open_regular

DOCUMENT_BYTES = 48_000
FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
# A field whose value is neither quoted nor a block, with the indented lines that continue it.
UNQUOTED_FIELD = re.compile(r"^([\w-]+):[ \t]+([^\s\"'|>].*(?:\n[ \t]+.*)*)", re.MULTILINE)
FREE_TEXT_FIELDS = ("description", "argument-hint")


@dataclass(frozen=True)
class Document:
    fields: dict[str, str]
    """The text fields of its front matter, each on one line."""
    body: str


def project_folders(access: Access) -> list[Path]:
    """From the repository's root down to the workspace. Outside git, the workspace alone."""
    root = find_root(access) or access.workspace
    above = [folder for folder in reversed(access.workspace.parents) if folder.is_relative_to(root)]
    return [*above, access.workspace]


def read_text(access: Access, path: Path) -> str:
    name = display(access.workspace, path)
    with open_regular(access, path) as file, explained(access, path, "read"):
        content = file.read(DOCUMENT_BYTES + 1)
    text = content[:DOCUMENT_BYTES].decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise Refusal(f'cannot read "{name}": it is not UTF-8 text')
    text = text.replace("\r\n", "\n").strip()
    if len(content) > DOCUMENT_BYTES:
        return f"{text}\n\n[Cut short here. Read {name} for the rest.]"
    return text


def read_document(access: Access, path: Path) -> Document:
    text = read_text(access, path)
    front_matter = FRONT_MATTER.match(text)
    if not front_matter:
        return Document({}, text)
    body = text[front_matter.end() :].strip()
    return Document(_fields_in(front_matter[1]), body)


# A turn looks at each skill more than once, and YAML is slow to read.
@lru_cache(maxsize=512)
def _fields_in(front_matter: str) -> dict[str, str]:
    import yaml

    try:
        fields = yaml.load(UNQUOTED_FIELD.sub(_as_block, front_matter), yaml.BaseLoader) or {}
    except (yaml.YAMLError, RecursionError):
        raise Refusal("its front matter is not valid YAML") from None
    if not isinstance(fields, dict):
        raise Refusal('its front matter is not a list of "name: value" lines')
    return {name: " ".join(value.split()) for name, value in fields.items() if isinstance(value, str)}


def _as_block(field: re.Match[str]) -> str:
    """People write `description: Use when: …` and `argument-hint: [a] [b]`, which YAML takes only as a block."""
    name, value = field.groups()
    if name not in FREE_TEXT_FIELDS:
        return field[0]
    return f"{name}: >\n  {' '.join(value.split())}"
