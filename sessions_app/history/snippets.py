"""Short pieces of an entry's text, in its own spelling."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from django.utils.html import format_html
from django.utils.safestring import SafeString

from sessions_app.history.words import Phrase, fold, readable

SNIPPET_LENGTH = 240
_SPACES = re.compile(r"\s+")


@dataclass(frozen=True)
class Snippet:
    before: str = ""
    match: str = ""
    after: str = ""

    def __str__(self) -> str:
        return self.before + self.match + self.after

    def as_html(self) -> SafeString:
        return format_html("{}<mark>{}</mark>{}", self.before, self.match, self.after)


def opening(text: str) -> Snippet:
    return Snippet(after=_head(_one_line(readable(text)).strip(), SNIPPET_LENGTH))


def around(phrase: Phrase, text: str, lead: int = 80) -> Snippet | None:
    """The phrase's first match, with up to `lead` characters before it."""
    text = readable(text)
    if (span := phrase.span_in(fold(text))) is None:
        return None
    start, end = span if text.isascii() else (_unfolded(text, span[0]), _unfolded(text, span[1], round_up=True))
    reach = 20 * SNIPPET_LENGTH
    before = _tail(_one_line(text[max(0, start - reach) : start]).lstrip(), lead)
    match = _head(_one_line(text[start:end]), SNIPPET_LENGTH - len(before) - 1)
    after = _head(_one_line(text[end : end + reach]).rstrip(), SNIPPET_LENGTH - len(before) - len(match))
    return Snippet(before, match, after)


def _unfolded(text: str, offset: int, round_up: bool = False) -> int:
    """Where an offset in the folded text falls in the text itself: folding turns ß into ss, and joins accents."""
    passed = 0
    for line in text.splitlines(keepends=True):
        if offset < (length := len(fold(line))):
            break
        passed, offset = passed + len(line), offset - length
    else:
        return passed

    def folded_length(end: int) -> int:
        return len(fold(line[:end]))

    ends = range(len(line) + 1)
    place = bisect_right(ends, offset, key=folded_length) - 1
    if round_up and folded_length(place) < offset:
        place = bisect_left(ends, offset, key=folded_length)
    return passed + place


def _one_line(text: str) -> str:
    return _SPACES.sub(" ", text)


def _head(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _tail(text: str, length: int) -> str:
    return text if len(text) <= length else "…" + text[1 - length :]
