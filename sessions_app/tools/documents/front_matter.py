"""Reads the fields at the top of a Markdown file, for previews, skills and saved commands."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from textwrap import dedent
from typing import Any

FRONT_MATTER = re.compile(
    r"(?P<fence>---|\+\+\+)[ \t]*\n(?P<inside>.*?)^(?:(?P=fence)|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE
)
# People write `description: Use when: …` and `argument-hint: [a] [b]`, which YAML takes only as a block.
UNQUOTED_TEXT = re.compile(r"^(description|argument-hint):[ \t]+([^\s\"'|>].*(?:\n[ \t]+.*)*)", re.MULTILINE)
LONGEST_PARSED = 48_000
NOT_YAML = "its front matter is not valid YAML"
NOT_FIELDS = 'its front matter is not a list of "name: value" lines'


@dataclass(frozen=True)
class Document:
    body: str
    fields: dict[str, str] = field(default_factory=dict)
    """A value that is a list or a mapping is given as it was written."""
    problem: str = ""
    """Why the front matter has no fields. `unread` then holds it."""
    unread: str = ""


def split(text: str) -> Document:
    """Splits Markdown into its front matter and the rest."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    found = FRONT_MATTER.match(text)
    if not found:
        return Document(text)
    inside = found["inside"]
    body = text[found.end() :]
    fields, problem = _parse(inside) if len(inside) <= LONGEST_PARSED else ({}, NOT_FIELDS)
    if not problem:
        return Document(body, fields)
    # A blank line after the first rule shows that it is only a rule.
    if inside.startswith("\n"):
        return Document(text)
    return Document(body, problem=problem, unread=inside.strip("\n"))


# A turn reads each skill more than once, and YAML is slow to parse.
@lru_cache(maxsize=512)
def _parse(front_matter: str) -> tuple[dict[str, str], str]:
    """Returns the fields, or else the problem."""
    import yaml

    source = UNQUOTED_TEXT.sub(_as_block, front_matter)
    try:
        # Composing builds no values, so aliases are not expanded and `no` stays a word.
        root = yaml.compose(source, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return {}, NOT_YAML
    if root is None:
        return {}, ""
    if not isinstance(root, yaml.MappingNode):
        return {}, NOT_FIELDS
    return {_as_written(name, source): _as_written(value, source) for name, value in root.value}, ""


def _as_block(unquoted: re.Match[str]) -> str:
    name, value = unquoted.groups()
    return f"{name}: >\n  {' '.join(value.split())}"


def _as_written(node: Any, source: str) -> str:
    if isinstance(node.value, str):
        return node.value.strip()
    indent = " " * node.start_mark.column
    return dedent(indent + source[node.start_mark.index : node.end_mark.index]).strip()
