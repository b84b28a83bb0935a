"""What a person types into the search box: words in any order, and phrases in quotes."""

import re
from dataclasses import dataclass

from review_app.errors import Refusal
from sessions_app.history.words import Phrase, Term, tokens_of

MAX_LENGTH = 500
_QUOTES = '"“”„«»「」'
# The closing quote may not have been typed yet.
_PART = re.compile(rf"[{_QUOTES}](?P<quoted>[^{_QUOTES}]*)(?P<closed>[{_QUOTES}])?|(?P<word>[^\s{_QUOTES}]+)")
_SENTENCE_MARKS = ".,;:!?。，；：！？、"
_FILE_NAME = re.compile(r"\w/|\.\w")
_HISSING_ENDS = ("s", "x", "z", "ch", "sh")
SHORTEST_NOUN = 3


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
        terms = [_term(part, is_last=part is parts[-1]) for part in parts]
        return cls([term for term in terms if term.typed.tokens], names_a_file=bool(_FILE_NAME.search(text)))


def _term(part: re.Match[str], *, is_last: bool) -> Term:
    may_go_on = is_last and not part["closed"]
    read = Phrase.being_typed if may_go_on else Phrase.whole
    if not part["word"]:
        return Term(read(part["quoted"]))
    word = part["word"].rstrip(_SENTENCE_MARKS) or part["word"]
    return Term(read(word), [Phrase([form]) for form in _other_numbers(word)])


def _other_numbers(text: str) -> list[str]:
    """The plural of an English noun, or its singular. A wrong guess is seldom a word, and so finds nothing."""
    tokens = tokens_of(text)
    if len(tokens) != 1 or not re.fullmatch("[a-z]+", tokens[0]):
        return []
    word = tokens[0]
    if len(word) < SHORTEST_NOUN:
        return []
    singulars = {word[:-1], word[:-2], f"{word[:-3]}y"}
    forms = [singular for singular in singulars if len(singular) >= SHORTEST_NOUN and _plural(singular) == word]
    return [*sorted(forms), _plural(word)]


def _plural(noun: str) -> str:
    if noun.endswith(_HISSING_ENDS):
        return f"{noun}es"
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}s"
