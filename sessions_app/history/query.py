"""What a person types into the search box: words in any order, and phrases in quotes."""

import re
from dataclasses import dataclass
from itertools import pairwise

from review_app.errors import Refusal
from sessions_app.history import variants
from sessions_app.history.words import CJK, Phrase, Term, tokens_of

MAX_LENGTH = 500
_QUOTES = '"“”„«»「」'
# Chinese and Japanese put no space after their punctuation.
_SEPARATORS = "，、。；：！？（）《》【】『』・"
# The closing quote may not have been typed yet.
_PART = re.compile(
    rf"[{_QUOTES}](?P<quoted>[^{_QUOTES}]*)(?P<closed>[{_QUOTES}])?"
    rf"|(?P<cjk>[{CJK}]+)[.,;:!?]*|(?P<word>[^\s{_QUOTES}{_SEPARATORS}{CJK}]+)"
)
_SENTENCE_MARKS = ".,;:!?"
_FILE_NAME = re.compile(r"\w/|\.\w")
# Among other hiragana, these are more often syllables of a word.
_PARTICLE = re.compile("[^ぁ-ゖ][のをがはにでとへも的][^ぁ-ゖ]")


@dataclass(frozen=True)
class Query:
    terms: list[Term]
    """A match holds every one of them."""
    names_a_file: bool

    @classmethod
    def read(cls, text: str) -> "Query":
        if len(text) > MAX_LENGTH:
            raise Refusal(f"A search can be at most {MAX_LENGTH} characters long. Try fewer words.")
        parts = list(_PART.finditer(text))
        terms = [term for part in parts for term in _terms(part, is_last=part is parts[-1])]
        return cls([term for term in terms if term.typed.tokens], names_a_file=bool(_FILE_NAME.search(text)))


def _terms(part: re.Match[str], *, is_last: bool) -> list[Term]:
    may_go_on = is_last and not part["closed"]
    read = Phrase.being_typed if may_go_on else Phrase.whole
    if part["cjk"]:
        return _cjk_terms(tokens_of(part["cjk"]))
    if not part["word"]:
        return [Term(read(part["quoted"]))]
    word = part["word"].rstrip(_SENTENCE_MARKS) or part["word"]
    # Whoever types `__init__` does not mean every `init`.
    if word != word.strip("_"):
        return [Term(read(word))]
    return [_with_variants(read(word), read(variants.simplified(word)))]


def _cjk_terms(characters: list[str]) -> list[Term]:
    """Returns terms that ask for each character beside one of its two neighbours.

    Nothing shows where these words end. This way the text may have them apart, wherever that is.
    """
    if len(characters) <= 2:
        return [Term(Phrase(characters))]
    pairs = [Phrase(list(pair)) for pair in pairwise(characters)]
    # The first and the last pair account for two characters each.
    inner = [
        Term(pairs[place - 1], [pairs[place]])
        for place in range(2, len(characters) - 2)
        if not _PARTICLE.match("".join(characters[place - 1 : place + 2]))
    ]
    return [Term(pairs[0]), *inner, Term(pairs[-1])]


def _with_variants(typed: Phrase, simple: Phrase) -> Term:
    forms = [simple] if simple.tokens and simple != typed else []
    if len(simple.tokens) > 1:
        parts = [token + variants.PART_TAG for token in simple.tokens]
        if simple.unfinished:
            parts[-1] = simple.tokens[-1]
        forms.append(Phrase(parts, simple.unfinished))
    if len(typed.tokens) != 1:
        return Term(typed, forms)
    [stem] = variants.stems(typed.tokens)
    stored_as = [Phrase([token]) for token in (stem, stem + variants.STEM_TAG) if token]
    return Term(typed, [*forms, *stored_as], stem)
