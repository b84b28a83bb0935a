"""Glob patterns, with `**` and `{a,b}`."""

import re
from fnmatch import fnmatchcase

from review_app.errors import Refusal

BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
MOST_ALTERNATIVES = 256
# Matching tries every way to share a path among them.
MOST_DEEP_WILDCARDS = 4


class Pattern:
    def __init__(self, text: str, *, at_any_depth: bool = False) -> None:
        if text.count("**") > MOST_DEEP_WILDCARDS:
            raise Refusal(f'The pattern has more than {MOST_DEEP_WILDCARDS} "**". Use a simpler one.')
        if at_any_depth:
            text = f"**/{text}"
        self._alternatives = [alternative.split("/") for alternative in _without_braces(text)]

    def matches(self, name: str) -> bool:
        parts = name.split("/")
        return any(_matches(parts, alternative) for alternative in self._alternatives)


def _without_braces(text: str) -> list[str]:
    expanded: list[str] = []
    waiting = [text]
    while waiting:
        if len(expanded) + len(waiting) > MOST_ALTERNATIVES:
            raise Refusal(f"The pattern has more than {MOST_ALTERNATIVES} alternatives. Use a simpler one.")
        text = waiting.pop()
        if braces := BRACES.search(text):
            before = text[: braces.start()]
            after = text[braces.end() :]
            waiting += [before + choice + after for choice in braces[1].split(",")]
        else:
            expanded.append(text)
    return expanded


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """Works from the end, since the file's own name rules out most paths."""
    if not pattern:
        return not parts
    if not parts:
        return all(part == "**" for part in pattern)
    if pattern == ["**"]:
        return True
    if pattern[-1] == "**":
        return _matches(parts, pattern[:-1]) or _matches(parts[:-1], pattern)
    # Names such as `[id].tsx` are common, and do not match themselves as patterns.
    is_same = parts[-1] == pattern[-1] or fnmatchcase(parts[-1], pattern[-1])
    return is_same and _matches(parts[:-1], pattern[:-1])
