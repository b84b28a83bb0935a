"""The words that differ between a line and the one that replaced it."""

import re
from itertools import accumulate

from review_app.diffs.render.colour import Spans

LONGEST_LINE = 1000
# Below this share of text in common the lines are unrelated, and marks would only be noise.
LEAST_IN_COMMON = 0.3
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\s+|.", re.DOTALL)


def changed_words(old: str, new: str) -> tuple[Spans, Spans]:
    """Those removed from the old line, and those added to the new."""
    from rapidfuzz.distance import Indel  # Kept out of the server's start-up.

    if max(len(old), len(new)) >= LONGEST_LINE:
        return (), ()
    old_words = WORD.findall(old)
    new_words = WORD.findall(new)
    old_offsets = _offsets(old_words)
    new_offsets = _offsets(new_words)
    removed = []
    added = []
    characters_in_common = 0
    for operation, old_start, old_end, new_start, new_end in Indel.opcodes(old_words, new_words).as_list():
        if operation == "equal":
            characters_in_common += len("".join(old_words[old_start:old_end]).strip())
        elif operation == "delete":
            removed.append((old_offsets[old_start], old_offsets[old_end]))
        else:
            added.append((new_offsets[new_start], new_offsets[new_end]))
    shorter_length = min(len(old.strip()), len(new.strip()))
    if characters_in_common < LEAST_IN_COMMON * shorter_length:
        return (), ()
    return removed, added


def _offsets(words: list[str]) -> list[int]:
    """Where each word starts in its line, and then where the last one ends."""
    return list(accumulate(map(len, words), initial=0))
