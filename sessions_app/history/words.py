"""What counts as a word. The index, the queries and the snippets all split text here, whatever the database."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from review_app.fields import storable

# Thai, Lao, Myanmar, Khmer, Korean, Japanese and Chinese put no space between words, so each character stands alone.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"
)
# The letters of Chinese, Japanese and Korean, without their punctuation.
CJK = "\u3005\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7ff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
# Folding turns this character into three dots, so no query has it, and no phrase matches across it.
GAP = "…"
# `\w` leaves out the accents and vowel signs that Arabic, Hebrew and Indic words are spelled with.
_BLOCKS_WITH_MARKS = map(chr, [*range(0x300, 0xE00), *range(0x1AB0, 0x1E00)])
_MARKS = "".join(character for character in _BLOCKS_WITH_MARKS if unicodedata.category(character).startswith("M"))
_LETTER = rf"[^\W{_UNSPACED}]"
WORD = re.compile(rf"(?:{_LETTER}+|[{_MARKS}])+")
_TOKEN = re.compile(rf"{WORD.pattern}|\S")
_NEXT_TOKEN = re.compile(rf"\s*+({_TOKEN.pattern})")
_INSIDE_WORD = re.compile(rf"(?<={_LETTER}|[{_MARKS}])(?={_LETTER}|[{_MARKS}])")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x1f\x7f]")


def readable(text: str) -> str:
    """The text as a person sees it, without a terminal's colours and control characters."""
    return _CONTROL.sub(" ", _COLOUR.sub("", storable(text)))


def fold(text: str) -> str:
    """One spelling for all cases and Unicode forms. Changing the case can undo the first normalising."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())


def tokens_of(text: str) -> list[str]:
    return _TOKEN.findall(fold(readable(text)))


def spaced(tokens: list[str]) -> str:
    """Gives each token its own space on either side, so that a substring test finds and counts whole words."""
    return f" {'  '.join(tokens)} "


@dataclass(frozen=True)
class Phrase:
    tokens: list[str]
    unfinished: bool = False
    """Its last word may go on."""

    @classmethod
    def whole(cls, query: str) -> "Phrase":
        return cls(tokens_of(query))

    @classmethod
    def being_typed(cls, query: str) -> "Phrase":
        tokens = tokens_of(query)
        ends_in_a_word = bool(tokens and WORD.match(tokens[-1]))
        return cls(tokens, unfinished=ends_in_a_word)

    @cached_property
    def needle(self) -> str:
        """What the spaced tokens of a matching text contain."""
        if self.unfinished:
            return spaced(self.tokens).removesuffix(" ")
        return spaced(self.tokens)

    def span_in(self, folded: str) -> tuple[int, int] | None:
        """The first match, found without splitting the whole of a long text."""
        return next(self.spans_in(folded), None)

    def spans_in(self, folded: str) -> Iterator[tuple[int, int]]:
        start = folded.find(self.tokens[0])
        while start >= 0:
            starts_a_word = not _INSIDE_WORD.match(folded, start)
            if starts_a_word and (end := self._end_of_match(folded, start)):
                yield start, end
            start = folded.find(self.tokens[0], start + 1)

    def _end_of_match(self, folded: str, place: int) -> int | None:
        for number, wanted in enumerate(self.tokens, 1):
            found = _NEXT_TOKEN.match(folded, place)
            if not found:
                return None
            token = found[1]
            if self.unfinished and number == len(self.tokens):
                token = token[: len(wanted)]
            if token != wanted:
                return None
            place = found.start(1) + len(wanted)
        return place


@dataclass(frozen=True)
class Term:
    """One thing that a match must hold, in any of its forms."""

    typed: Phrase
    other_forms: list[Phrase] = field(default_factory=list)
    stem: str = ""
    """Any word with this stem is one of its forms."""

    @property
    def phrases(self) -> list[Phrase]:
        return [self.typed, *self.other_forms]

    def is_in(self, spaced_tokens: str) -> bool:
        return any(phrase.needle in spaced_tokens for phrase in self.phrases)
