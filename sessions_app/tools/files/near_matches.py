"""Tells the model what a file really says where its edit matched nothing. Nothing here guesses at an edit."""

import re

from rapidfuzz import fuzz, process

QUOTED_LINES = 20
QUOTED_CHARACTERS = 300
# Out of 100. Below it, two lines of code share little more than their punctuation.
LEAST_SIMILARITY = 55
CANDIDATES = 20


def about_nearest(text: str, old: str) -> str:
    """Lines to add to the refusal, or nothing if no place is like `old`."""
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n").split("\n")
    old_lines = old.strip().split("\n")
    if match := _match_but_for_whitespace(text, old):
        first = text.count("\n", 0, match.start())
        line_count = match[0].count("\n") + 1
        cause = _whitespace_difference("\n".join(lines[first : first + line_count]), old)
        heading = f"The text at line {first + 1} is close, but {cause}. Copy it exactly."
        return "\n".join(["", heading, *_quoted(lines, first, line_count)])
    start = _most_similar_place(lines, old_lines)
    if start is None:
        return ""
    return "\n".join(["", "The nearest lines are:", *_quoted(lines, start, len(old_lines))])


def quote_line(text: str, number: int, position: int) -> str:
    """The line that holds `position`, as `read` shows it."""
    start = text.rfind("\n", 0, position) + 1
    line = text[start : start + QUOTED_CHARACTERS + 1].partition("\n")[0]
    return _numbered(number, line.removeprefix("\ufeff").removesuffix("\r"))


def _match_but_for_whitespace(text: str, old: str) -> re.Match[str] | None:
    words = old.split()
    if not words:
        return None
    return re.search(r"\s+".join(map(re.escape, words)), text)


def _whitespace_difference(found: str, old: str) -> str:
    if "\t" in found and "\t" not in old:
        return "the file has a tab where old_string has spaces"
    if "\t" in old and "\t" not in found:
        return "the file has spaces where old_string has a tab"
    return "its whitespace differs"


def _most_similar_place(lines: list[str], old_lines: list[str]) -> int | None:
    """The index of its first line. The longest line of `old_lines` finds candidates, and the others choose one."""
    wanted = [_comparable(line) for line in old_lines[:QUOTED_LINES]]
    longest = max(wanted, key=len)
    if not longest:
        return None
    candidates = process.extract(
        longest, lines, scorer=fuzz.ratio, processor=_comparable, limit=CANDIDATES, score_cutoff=LEAST_SIMILARITY
    )
    starts = [max(index - wanted.index(longest), 0) for _, _, index in candidates]

    def similarity(start: int) -> float:
        found = map(_comparable, lines[start : start + len(wanted)])
        return fuzz.ratio("\n".join(wanted), "\n".join(found))

    return max(starts, key=similarity, default=None)


def _comparable(line: str) -> str:
    return line.strip()[:QUOTED_CHARACTERS]


def _quoted(lines: list[str], start: int, count: int) -> list[str]:
    shown = lines[start : start + min(count, QUOTED_LINES)]
    return [_numbered(number, line) for number, line in enumerate(shown, start + 1)]


def _numbered(number: int, line: str) -> str:
    if len(line) > QUOTED_CHARACTERS:
        return f"{number}: {line[:QUOTED_CHARACTERS]}…"
    return f"{number}: {line}"
