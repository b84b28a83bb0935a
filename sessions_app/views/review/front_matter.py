"""The fields at the top of a Markdown file, which Markdown itself would draw as a rule and a heading."""

import re
from textwrap import dedent
from typing import Any

# A blank line after the first rule shows that it is only a rule.
FRONT_MATTER = re.compile(
    r"(?P<fence>---|\+\+\+)[ \t]*\n(?!\n)(?P<inside>.*?)^(?:(?P=fence)|\.\.\.)[ \t]*$",
    re.DOTALL | re.MULTILINE,
)
LONGEST_PARSED = 20_000

Field = tuple[str, str]


def split(text: str) -> tuple[list[Field], str]:
    """The fields, and the Markdown after them. What is not a list of YAML fields is one field, without a name."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    found = FRONT_MATTER.match(text)
    if not found:
        return [], text
    inside = found["inside"].strip("\n")
    body = text[found.end() :]
    if not inside:
        return [], body
    return _fields(inside) or [("", inside)], body


def _fields(source: str) -> list[Field]:
    import yaml

    if len(source) > LONGEST_PARSED:
        return []
    try:
        # Composing builds no values, so aliases are not expanded and `no` stays a word.
        root = yaml.compose(source, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return []
    if not isinstance(root, yaml.MappingNode):
        return []
    return [(_shown(name, source), _shown(value, source)) for name, value in root.value]


def _shown(node: Any, source: str) -> str:
    if isinstance(node.value, str):
        return node.value.strip()
    indent = " " * node.start_mark.column
    return dedent(indent + source[node.start_mark.index : node.end_mark.index]).strip()
