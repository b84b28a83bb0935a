"""Syntax colour, and one line as HTML."""

from collections.abc import Sequence
from functools import lru_cache
from html import escape
from itertools import repeat
from pathlib import PurePath
from typing import TYPE_CHECKING

from django.utils.safestring import SafeString

from review_app import visible

if TYPE_CHECKING:
    from pygments.lexer import Lexer

Token = tuple[str, int]
"""A CSS class name and a length."""
Tokens = Sequence[Token]
Spans = Sequence[tuple[int, int]]
"""Stretches of a line, each as a start and an end."""

# Pygments takes about a second for this much text, and far longer on minified lines.
MOST_CHARACTERS = 500_000
LONGEST_LINE = 5000
# A browser would hide these, or break the line at them. Each becomes one visible character, so offsets hold.
CONTROL_PICTURES = {code: 0x2400 + code for code in range(0x20) if code != ord("\t")}


def highlight_lines(name: str, text: str) -> list[SafeString]:
    """Each line of `text`, without its ending, escaped and coloured by the language that `name` suggests."""
    if not text:
        return []
    lines = [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")]
    tokens = tokens_by_line(name, lines) or repeat(())
    return [SafeString(line_html(line, line_tokens)) for line, line_tokens in zip(lines, tokens, strict=False)]


def tokens_by_line(name: str, lines: list[str]) -> Sequence[Tokens]:
    """Empty where the text gets no colour."""
    lengths = [len(line) for line in lines]
    if not lines or sum(lengths) > MOST_CHARACTERS or max(lengths) > LONGEST_LINE:
        return ()
    return _tokens(PurePath(name).name, "\n".join(lines) + "\n")


def line_html(text: str, tokens: Tokens = (), changed_words: Spans = ()) -> str:
    is_printable = text.isprintable()
    if not is_printable:
        text = text.translate(CONTROL_PICTURES)
    html = ""
    position = 0
    for start, end in changed_words:
        html += _coloured(text, tokens, position, start)
        html += f"<mark>{_coloured(text, tokens, start, end)}</mark>"
        position = end
    html += _coloured(text, tokens, position, len(text))
    return html if is_printable else visible.in_html(html)


def _coloured(text: str, tokens: Tokens, start: int, end: int) -> str:
    if not tokens:
        return escape(text[start:end], quote=False)
    parts = []
    position = 0
    for class_name, length in tokens:
        piece = text[max(position, start) : min(position + length, end)]
        position += length
        if piece and class_name:
            parts.append(f'<span class="{class_name}">{escape(piece, quote=False)}</span>')
        elif piece:
            parts.append(escape(piece, quote=False))
    return "".join(parts)


@lru_cache(maxsize=16)
def _tokens(file_name: str, text: str) -> Sequence[Tokens]:
    from pygments.token import STANDARD_TYPES

    lexer = _lexer(file_name)
    if lexer is None:
        return ()
    lines: list[list[Token]] = [[]]
    known_tokens: dict[Token, Token] = {}  # Most tokens repeat, and the cache need hold each only once.
    lexed_texts = []
    for _, kind, lexed in lexer.get_tokens_unprocessed(text):
        while kind not in STANDARD_TYPES and kind.parent is not None:
            kind = kind.parent
        lexed_texts.append(lexed)
        for breaks_before, piece in enumerate(lexed.split("\n")):
            if breaks_before:
                lines.append([])
            if piece:
                class_name = "" if piece.isspace() else STANDARD_TYPES[kind]
                token = (class_name, len(piece))
                lines[-1].append(known_tokens.setdefault(token, token))
    # A few lexers drop or alter text, and a review must show exactly what is there.
    if "".join(lexed_texts) != text:
        return ()
    return lines


@lru_cache(maxsize=256)
def _lexer(file_name: str) -> "Lexer | None":
    from pygments.lexers import find_lexer_class_for_filename  # Slow to import, and the first rows need no colour.

    lexer_class = find_lexer_class_for_filename(file_name)
    return lexer_class() if lexer_class else None
