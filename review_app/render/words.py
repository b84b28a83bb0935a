"""The words that differ between a line and the one that replaced it."""

import re
from itertools import accumulate

from review_app.render.colour import Spans

LONGEST_LINE = 1000
# Below this share of text in common the lines are unrelated, and marks would only be noise.
LEAST_IN_COMMON = 0.3
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\s+|.", re.DOTALL)


def changed_words(old: str, new: str) -> tuple[Spans, Spans]:
    from rapidfuzz.distance import Indel  # Kept out of the server's start-up.

    if max(len(old), len(new)) >= LONGEST_LINE:
        return (), ()
    old_words, new_words = WORD.findall(old), WORD.findall(new)
    old_at, new_at = (list(accumulate(map(len, words), initial=0)) for words in (old_words, new_words))
    removed, added, common = [], [], 0
    for tag, old_start, old_end, new_start, new_end in Indel.opcodes(old_words, new_words).as_list():
        if tag == "equal":
            common += len(old[old_at[old_start] : old_at[old_end]].strip())
        elif tag == "delete":
            removed.append((old_at[old_start], old_at[old_end]))
        else:
            added.append((new_at[new_start], new_at[new_end]))
    related = common >= LEAST_IN_COMMON * min(len(old.strip()), len(new.strip()))
    return (removed, added) if related else ((), ())
