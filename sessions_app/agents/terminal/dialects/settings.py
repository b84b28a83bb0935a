"""Reads what the person has told a program, on its command line or in its files."""

import json
import re
import tomllib
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from review_app.repository.layout import read_small

LARGEST_FILE = 50_000_000
STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def option(arguments: Sequence[str], *names: str) -> str | None:
    """Returns the value of the first of these options, "" if it has none, or None if it is not given."""
    for word, following in pairwise([*arguments, ""]):
        name, has_value, value = word.partition("=")
        if word == "--":
            break
        if name in names and has_value:
            return value
        if name in names:
            return "" if following.startswith("-") else following
    return None


def text_in(file: Path) -> str:
    return read_small(file.resolve(), LARGEST_FILE).decode("utf-8-sig")


def parse_json(text: str) -> Any:
    """Parses JSON that may hold comments. An empty text is an empty object."""
    return json.loads(STRING_OR_COMMENT.sub(r"\1", text).strip() or "{}")


def setting(file: Path, *keys: str) -> Any:
    """Returns the value under these keys in a JSON or TOML file, or None."""
    parse = tomllib.loads if file.suffix == ".toml" else json.loads
    try:
        value = parse(text_in(file))
        for key in keys:
            value = value[key]
    except (ValueError, LookupError, TypeError):
        return None
    return value
