"""Chooses how a file is previewed, and gathers what that viewer's template draws."""

import codecs
import csv
import io
import os
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from review_app.compare import is_binary
from review_app.errors import Refusal
from review_app.render import highlight_lines
from sessions_app.tools import read_pdf

MOST_BYTES = read_pdf.FILE_BYTES
PAGE_LINES, CHUNK_LINES, LINE_CHARACTERS = 2000, 100, 20_000
MARKDOWN_CHARACTERS, TABLE_ROWS, TABLE_COLUMNS, PDF_PAGES = 500_000, 1000, 100, 500

PICTURES = {f".{kind}": f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp", "avif", "bmp")} | {
    ".jpg": "image/jpeg",
    ".ico": "image/x-icon",
}
FRAMED = {".html": "text/html; charset=utf-8", ".htm": "text/html; charset=utf-8", ".svg": "image/svg+xml"}
DELIMITERS = {".csv": ",;", ".tsv": "\t"}
MARKDOWN = (".md", ".markdown")


def view(file: BinaryIO, path: Path, line: int, *, as_source: bool) -> dict[str, Any]:
    suffix, status = path.suffix.lower(), os.fstat(file.fileno())
    is_whole = status.st_size <= MOST_BYTES
    facts = {"size": status.st_size, "modified": status.st_mtime_ns, "is_whole": is_whole}
    if suffix in PICTURES:
        return facts | {"viewer": "picture" if is_whole else "none"}
    content = file.read(MOST_BYTES)
    if suffix == ".pdf":
        return facts | (_pdf(content, as_source) if is_whole else {"viewer": "none"})
    text = text_of(content)
    if text is None:
        return facts | {"viewer": "none"}
    rendered = _rendered(suffix, text) if is_whole and text else None
    if rendered and not as_source:
        return facts | rendered | {"has_views": True}
    start = line - PAGE_LINES // 2 if line > PAGE_LINES - CHUNK_LINES else 0
    page = page_of(path.name, text, start, start + PAGE_LINES, line)
    return facts | page | {"viewer": "source", "has_views": bool(rendered)}


def text_of(content: bytes) -> str | None:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", errors="replace")
    return None if is_binary(content) else content.decode("utf-8-sig", errors="backslashreplace")


def page_of(name: str, text: str, start: int, end: int, marked: int = 0) -> dict[str, Any]:
    """Lines `start` to `end`, counted from 0, in the markup of a review's rows."""
    every = text.removesuffix("\n").split("\n") if text else []
    if start >= len(every):  # The file has shrunk since the link was made.
        start, end = max(len(every) - PAGE_LINES, 0), len(every)
    lines = every[start : min(end, start + PAGE_LINES)]
    shortened = "".join(f"{line[:LINE_CHARACTERS]}{'…' * (len(line) > LINE_CHARACTERS)}\n" for line in lines)
    rows = [
        f'<div class="row{" here" * (number == marked)}"><span class="num" data-new="{number}"></span>'
        f'<span class="line">{html}</span></div>'
        for number, html in enumerate(highlight_lines(name, shortened), start + 1)
    ]
    chunks = ("".join(rows[first : first + CHUNK_LINES]) for first in range(0, len(rows), CHUNK_LINES))
    return {
        "rows": SafeString("".join(f'<div class="chunk">{chunk}</div>' for chunk in chunks)),
        "digits": len(str(len(every))),
        "has_long_lines": any(len(line) > LINE_CHARACTERS for line in lines),
        "earlier": {"start": max(start - PAGE_LINES, 0), "end": start} if start else None,
        "later": {"start": start + len(lines)} if start + len(lines) < len(every) else None,
    }


def _rendered(suffix: str, text: str) -> dict[str, Any] | None:
    if suffix in FRAMED:
        return {"viewer": "frame"}
    if suffix in MARKDOWN and len(text) <= MARKDOWN_CHARACTERS:
        return {"viewer": "markdown", "text": text}
    return _table(text, DELIMITERS[suffix]) if suffix in DELIMITERS else None


def _table(text: str, delimiters: str) -> dict[str, Any] | None:
    delimiter = max(delimiters, key=text.partition("\n")[0].count)
    try:
        head, *body = islice(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), TABLE_ROWS + 2)
    except csv.Error:
        return None
    return {
        "viewer": "table",
        "head": head[:TABLE_COLUMNS],
        "body": [format_html_join("", "<td>{}</td>", zip(row[:TABLE_COLUMNS])) for row in body[:TABLE_ROWS]],
        "is_partial": len(body) > TABLE_ROWS or any(len(row) > TABLE_COLUMNS for row in (head, *body)),
    }


def _pdf(content: bytes, as_text: bool) -> dict[str, Any]:
    try:
        if as_text:
            return {"viewer": "pdf-text", "text": read_pdf.text_of(content), "has_views": True}
        with read_pdf.opened(content) as document:
            count = len(document)
            sizes = [document.get_page_size(index) for index in range(min(count, PDF_PAGES))]
    except Refusal:
        raise Refusal("This PDF is damaged or needs a password, so it cannot be shown.") from None
    pages = [(round(width), round(height)) for width, height in sizes]
    return {"viewer": "pdf", "pages": pages, "page_count": count, "has_views": True}
