"""Syntax colour, and one line as HTML."""

import re
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from itertools import pairwise
from pathlib import PurePath
from typing import TYPE_CHECKING

from django.utils.safestring import SafeString

if TYPE_CHECKING:
    from pygments.lexer import Lexer

Tokens = Sequence[tuple[str, int]]
"""A line's tokens, each as a class name and a length."""
Spans = Sequence[tuple[int, int]]

# Pygments takes about a second for this much text, and far longer on minified lines.
MOST_CHARACTERS, LONGEST_LINE = 500_000, 5000
# A browser would hide these, or break the line at them. Each becomes one visible character, so offsets hold.
CONTROL = re.compile("[\x00-\x08\x0a-\x1f]")


def highlight_lines(name: str, text: str) -> list[SafeString]:
    """Each line of `text`, without its ending, escaped and coloured by the language that `name` suggests."""
    lines = [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []
    tokens = tokens_by_line(name, lines)
    return [SafeString(line_html(line, tokens[index] if tokens else ())) for index, line in enumerate(lines)]


def tokens_by_line(name: str, lines: list[str]) -> Sequence[Tokens]:
    """Empty where the text gets no colour."""
    if not lines or sum(map(len, lines)) > MOST_CHARACTERS or max(map(len, lines)) > LONGEST_LINE:
        return ()
    return _tokens(PurePath(name).name, "\n".join(lines) + "\n")


def line_html(text: str, tokens: Tokens = (), marks: Spans = ()) -> str:
    if not text.isprintable():
        text = CONTROL.sub(lambda match: chr(0x2400 + ord(match[0])), text)
    if not marks:
        return _coloured(text, tokens, 0, len(text))
    edges = [0, *(edge for span in marks for edge in span), len(text)]
    parts = (_coloured(text, tokens, start, end) for start, end in pairwise(edges))
    return "".join(f"<mark>{part}</mark>" if index % 2 else part for index, part in enumerate(parts))


def _coloured(text: str, tokens: Tokens, start: int, end: int) -> str:
    if not tokens:
        return escape(text[start:end], quote=False)
    parts, position = [], 0
    for name, length in tokens:
        if piece := text[max(position, start) : min(position + length, end)]:
            piece = escape(piece, quote=False)
            parts.append(f'<span class="{name}">{piece}</span>' if name else piece)
        position += length
    return "".join(parts)


@lru_cache(maxsize=16)
def _tokens(file_name: str, text: str) -> Sequence[Tokens]:
    from pygments.token import STANDARD_TYPES

    lexer = _lexer(file_name)
    if lexer is None:
        return ()
    lines: list[list[tuple[str, int]]] = [[]]
    shared: dict[tuple[str, int], tuple[str, int]] = {}  # Most tokens repeat, and the cache need hold each only once.
    values = []
    for _, kind, value in lexer.get_tokens_unprocessed(text):
        while kind not in STANDARD_TYPES and kind.parent is not None:
            kind = kind.parent
        values.append(value)
        for index, piece in enumerate(value.split("\n")):
            if index:
                lines.append([])
            if piece:
                token = ("" if piece.isspace() else STANDARD_TYPES[kind], len(piece))
                lines[-1].append(shared.setdefault(token, token))
    # A few lexers drop or alter text, and a review must show exactly what is there.
    return lines if "".join(values) == text else ()


@lru_cache(maxsize=256)
def _lexer(file_name: str) -> "Lexer | None":
    from pygments.lexers import find_lexer_class_for_filename  # Slow to import, and the first rows need no colour.

    found = find_lexer_class_for_filename(file_name)
    return found() if found else None
