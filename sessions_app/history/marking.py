"""The snippets of a person's search, in which every word that they asked for is marked."""

from collections.abc import Sequence
from html import escape

from django.utils.safestring import SafeString

from sessions_app.history.snippets import Snippet, cut_around, opening, unfolded
from sessions_app.history.words import Term, fold, readable

# The dialog is narrow, and the match has to stay in view.
LEAD = 30
LENGTH = 180
Span = tuple[int, int]


def snippet(terms: Sequence[Term], passages: Sequence[str]) -> tuple[str, SafeString]:
    """The first passage that holds the most terms, and the piece of it in which they stand closest."""
    texts = [readable(passage) for passage in passages]
    spans_by_text = {text: _first_spans(terms, fold(text)) for text in texts}
    text = max(texts, key=lambda text: len(spans_by_text[text]))
    return text, marked(terms, str(_piece(text, spans_by_text[text])))


def names_with(terms: Sequence[Term], names: Sequence[str]) -> SafeString:
    """The first name that holds each term. There may be tens of thousands, so they are searched as one text."""
    folded = fold("\0".join(names))
    numbers = {folded.count("\0", 0, start) for start, _ in _first_spans(terms, folded)}
    return marked(terms, ", ".join(names[number] for number in sorted(numbers)))


def marked(terms: Sequence[Term], text: str) -> SafeString:
    """For a short text."""
    parts = []
    place = 0
    # Folding makes three dots of an ellipsis. With one dot in its place, most texts keep their offsets.
    plain = text.replace("…", ".")
    for folded_start, folded_end in _all_spans(terms, fold(plain)):
        start = max(place, unfolded(plain, folded_start))
        end = unfolded(plain, folded_end, round_up=True)
        if start < end:
            parts.append(f"{escape(text[place:start])}<mark>{escape(text[start:end])}</mark>")
            place = end
    return SafeString("".join(parts) + escape(text[place:]))


def _piece(text: str, spans: list[Span]) -> Snippet:
    def spans_in_view(first: Span) -> int:
        return sum(first[0] <= start and end <= first[0] + LENGTH - LEAD for start, end in spans)

    if not spans:
        return opening(text)
    return cut_around(max(sorted(spans), key=spans_in_view), text, LEAD, LENGTH)


def _first_spans(terms: Sequence[Term], folded: str) -> list[Span]:
    spans = []
    for term in terms:
        span = term.span_in(folded) or term.span_in(_as_a_name(folded))
        if span:
            spans.append(span)
    return spans


def _all_spans(terms: Sequence[Term], folded: str) -> list[Span]:
    """From left to right, and the longer first of two that start together."""
    phrases = [phrase for term in terms for phrase in term.phrases]
    spans = {span for text in {folded, _as_a_name(folded)} for phrase in phrases for span in phrase.spans_in(text)}
    return sorted(spans, key=lambda span: (span[0], -span[1]))


def _as_a_name(folded: str) -> str:
    """Underscores part the words of a file's name."""
    return folded.replace("_", " ")
