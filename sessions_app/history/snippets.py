"""Short pieces of an entry's text, in its own spelling."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from sessions_app.history.words import Phrase, fold, readable

SNIPPET_LENGTH = 240
LEAD = 80
# Enough text to fill a snippet, even if most of it is white space.
NEARBY = 20 * SNIPPET_LENGTH
_SPACES = re.compile(r"\s\s+|[^\S ]")


@dataclass(frozen=True)
class Snippet:
    before: str = ""
    match: str = ""
    after: str = ""

    def __str__(self) -> str:
        return self.before + self.match + self.after


def opening(text: str) -> Snippet:
    return Snippet(after=_head(_one_line(readable(text)).strip(), SNIPPET_LENGTH))


def around(phrase: Phrase, *passages: str) -> Snippet | None:
    """The phrase's first match."""
    for text in map(readable, passages):
        if span := phrase.span_in(fold(text)):
            return cut_around(span, text, LEAD, SNIPPET_LENGTH)
    return None


def cut_around(span: tuple[int, int], text: str, lead: int, length: int) -> Snippet:
    """The span is one in the folded text. Up to `lead` characters come before it."""
    start = unfolded(text, span[0])
    end = unfolded(text, span[1], round_up=True)
    text_before = _one_line(text[max(0, start - NEARBY) : start]).lstrip()
    text_after = _one_line(text[end : end + NEARBY]).rstrip()
    before = _tail(text_before, lead)
    match = _head(_one_line(text[start:end]), length - len(before) - 1)
    after = _head(text_after, length - len(before) - len(match))
    return Snippet(before, match, after)


def unfolded(text: str, offset: int, round_up: bool = False) -> int:
    """Where an offset in the folded text falls in the text itself: folding turns ß into ss, and joins accents."""
    if text.isascii() or text[: offset + 1].isascii():
        return offset
    line_start = 0
    for line in text.splitlines(keepends=True):
        folded_line_length = len(fold(line))
        if offset < folded_line_length:
            return line_start + _unfolded_in_line(line, offset, round_up)
        line_start += len(line)
        offset -= folded_line_length
    return line_start


def _unfolded_in_line(line: str, offset: int, round_up: bool) -> int:
    def folded_length(end: int) -> int:
        return len(fold(line[:end]))

    ends = range(len(line) + 1)
    place = bisect_right(ends, offset, key=folded_length) - 1
    if round_up and folded_length(place) < offset:
        place = bisect_left(ends, offset, key=folded_length)
    return place


def _one_line(text: str) -> str:
    return _SPACES.sub(" ", text)


def _head(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return text[: length - 1] + "…"


def _tail(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return "…" + text[1 - length :]
