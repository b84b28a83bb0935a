"""Bytes as text."""

import codecs
from dataclasses import dataclass

from review_app.compare import is_binary

# Tried in this order, after the encoding that a byte order mark names. Free guessing would turn Excel's £ into Ł.
CANDIDATES = ["utf-8", "windows-1252"]
WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


@dataclass(frozen=True)
class Decoded:
    text: str
    is_windows_1252: bool
    """Nothing marks that encoding, so a reader should know that it was assumed."""


def is_text(content: bytes) -> bool:
    return content.startswith(WIDE_MARKS) or not is_binary(content)


def decoded(content: bytes) -> Decoded | None:
    """None if no candidate fits."""
    from bs4 import UnicodeDammit

    found = UnicodeDammit(content, user_encodings=CANDIDATES)
    is_a_guess = found.original_encoding not in (*CANDIDATES, found.detector.sniffed_encoding)
    if found.unicode_markup is None or is_a_guess:
        return None
    return Decoded(found.unicode_markup, is_windows_1252=found.original_encoding == "windows-1252")
