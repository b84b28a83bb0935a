"""A terminal's escape codes."""

import re

ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")


def plain(text: str) -> str:
    return ESCAPE.sub("", text)
