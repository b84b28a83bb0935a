"""Reads a program's command line."""

from collections.abc import Sequence
from itertools import pairwise


def value_of(arguments: Sequence[str], *names: str) -> str | None:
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
