"""The snippets of a person's search, in which every word that they asked for is marked."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from html import escape

from django.utils.safestring import SafeString

from sessions_app.history import variants
from sessions_app.history.snippets import Snippet, cut_around, opening, unfolded
from sessions_app.history.words import WORD, Phrase, Term, fold, readable

# The dialog is narrow, and the match has to stay in view.
LEAD = 30
LENGTH = 180
Span = tuple[int, int]


def snippet(terms: Sequence[Term], passages: Sequence[str]) -> tuple[str, SafeString]:
    """The first passage that holds the most terms, and the piece of it in which they stand closest."""
    texts = [readable(passage) for passage in passages]
    spans_by_text = {text: _Text(text).first_spans(terms) for text in texts}
    text = max(texts, key=lambda text: len(spans_by_text[text]))
    return text, marked(terms, str(_piece(text, spans_by_text[text])))


def names_with(terms: Sequence[Term], names: Sequence[str]) -> SafeString:
    """The first name that holds each term. There may be tens of thousands, so they are searched as one text."""
    text = _Text("\0".join(names))
    numbers = {text.folded.count("\0", 0, start) for start, _ in text.first_spans(terms)}
    return marked(terms, ", ".join(names[number] for number in sorted(numbers)))


def marked(terms: Sequence[Term], text: str) -> SafeString:
    """For a short text."""
    parts = []
    place = 0
    # Folding makes three dots of an ellipsis. With one dot in its place, most texts keep their offsets.
    plain = text.replace("…", ".")
    for folded_start, folded_end in _Text(plain).all_spans(terms):
        start = max(place, unfolded(plain, folded_start))
        end = unfolded(plain, folded_end, round_up=True)
        if start < end:
            parts.append(f"{escape(text[place:start])}<mark>{escape(text[start:end])}</mark>")
            place = end
    return SafeString("".join(parts).replace("</mark><mark>", "") + escape(text[place:]))


def _piece(text: str, spans: list[Span]) -> Snippet:
    def spans_in_view(first: Span) -> int:
        return sum(first[0] <= start and end <= first[0] + LENGTH - LEAD for start, end in spans)

    if not spans:
        return opening(text)
    return cut_around(max(sorted(spans), key=spans_in_view), text, LEAD, LENGTH)


class _Text:
    """Finds terms in a text. Its spans are offsets in the folded text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.folded = fold(text)

    def first_spans(self, terms: Sequence[Term]) -> list[Span]:
        return [span for term in terms if (span := next(self._spans(term), None))]

    def all_spans(self, terms: Sequence[Term]) -> list[Span]:
        """From left to right, and the longer first of two that start together."""
        spans = {span for term in terms for span in self._spans(term)}
        return sorted(spans, key=lambda span: (span[0], -span[1]))

    @cached_property
    def _simplified(self) -> str:
        return variants.simplified(self._text)

    def _spans(self, term: Term) -> Iterator[Span]:
        yield from _spans_of_forms(term, self.folded)
        if term.other_forms:
            for start, end in _spans_of_forms(term, self._simplified):
                yield self._folded_offset(start), self._folded_offset(end)

    def _folded_offset(self, offset: int) -> int:
        return offset - self._simplified.count(variants.PART_BREAK, 0, offset)


def _spans_of_forms(term: Term, text: str) -> Iterator[Span]:
    for phrase in term.phrases:
        yield from phrase.spans_in(text)
    if not term.stem:
        return
    # A stem's last letters may not be the word's own: that of `dying` is `die`.
    word_start = Phrase([term.stem[:-2] or term.stem[0]], unfinished=True)
    for start, _ in word_start.spans_in(text):
        word = WORD.match(text, start)
        if word and variants.stems([word[0]]) == [term.stem]:
            yield word.span()
