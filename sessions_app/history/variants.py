"""The other spellings by which a person finds a word: without its accents, by its parts, and by its stem."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import snowballstemmer

from sessions_app.history.words import CJK, GAP, WORD, fold, readable, tokens_of

# The index stores a variant with a tag at its end. No text splits into such a token, so no literal phrase matches it.
PART_TAG = "^"
STEM_TAG = "~"
# Stands between the parts of a camelCase name. It counts as white space, and readable text never has it.
PART_BREAK = "\x1f"
_CAMEL_CASE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CHUNK = re.compile(rf"[^\s{CJK}]+")
_MAY_HAVE_VARIANT = re.compile(r"_|.[A-Z]|[^\0-\x7f]")
# Latin, Greek and Cyrillic accents, and the optional vowel signs of Hebrew and Arabic.
_ACCENTS = re.compile("[\u0300-\u036f\u05b0-\u05bc\u064b-\u0652]")
_WITHOUT_STROKES = str.maketrans("øłđħı", "oldhi")


def simplified(text: str) -> str:
    """Folds the text, drops its accents and splits its identifiers. Only `PART_BREAK` shifts the folded offsets."""
    return _without_accents(fold(_CAMEL_CASE.sub(PART_BREAK, text))).replace("_", " ")


def stems(words: Iterable[str]) -> list[str]:
    """Returns the English stem of each folded word."""
    # Threads cannot share a stemmer, and one without a cache costs next to nothing to make.
    stemmer = snowballstemmer.stemmer("english")
    stemmer.maxCacheSize = 0
    found: list[str] = stemmer.stemWords([_without_accents(word).lstrip() for word in words])
    return found


def tokens_to_add(passages: Sequence[str], tokens: Sequence[str]) -> list[str]:
    """Returns the variants to index beside a text's own tokens. Parts keep their order, and so match as phrases."""
    added = []
    words = set(tokens)
    chunks = dict.fromkeys(_CHUNK.findall(readable("\n".join(passages))))
    for chunk in filter(_MAY_HAVE_VARIANT.search, chunks):
        simple = simplified(chunk)
        if simple != fold(chunk):
            parts = tokens_of(simple)
            words.update(parts)
            added += [GAP, *(part + PART_TAG for part in parts)]
    if new_stems := set(stems(words)).difference(tokens, [""]):
        added += [GAP, *(stem + STEM_TAG for stem in sorted(new_stems))]
    return added


def _without_accents(folded: str) -> str:
    if folded.isascii():
        return folded
    return WORD.sub(_word_without_accents, folded)


def _word_without_accents(word: re.Match[str]) -> str:
    letters = _ACCENTS.sub("", unicodedata.normalize("NFD", word[0])).translate(_WITHOUT_STROKES)
    # An accent that was a character of its own leaves a space, which keeps the offsets of what follows.
    return unicodedata.normalize("NFC", letters).rjust(len(word[0]))
