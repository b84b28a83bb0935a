"""Links from a text to the files that it names, as in `app/views.py:42`.

Rendered Markdown is cached, and knows no chat. So it only marks what looks like a path, with an anchor that leads
nowhere. `linked` then gives an address to those marks that name a file which the chat can open.
"""

import os
import re
from html import escape, unescape
from pathlib import Path
from urllib.parse import unquote, urlencode

from django.urls import reverse

from review_app.access import Access
from review_app.errors import Refusal
from review_app.storage.files import resolve
from sessions_app.models import Session
from sessions_app.sandbox.policy import chat_access

MOST_LINKS = 500
LONGEST_PATH = 500
MARK = re.compile(r'<a data-path="([^"]*)"')
PATH_IN_TEXT = re.compile(r"(?<![\w~./:@-])([\w~./-]*\.[A-Za-z]\w*(?::\d+(?:[:-]\d+)?)?)")
PATH_IN_CODE = re.compile(r"[./:]|^[A-Z]\w+$")
LINE_AT_END = re.compile(r"(?::|#L)(\d{1,9})(?:[:–-]L?\d+)?$")


def marked_text(text: str) -> str:
    # Every second piece is a match.
    pieces = [escape(piece) for piece in PATH_IN_TEXT.split(text)]
    pieces[1::2] = [f'<a data-path="{path}">{path}</a>' for path in pieces[1::2]]
    return "".join(pieces)


def marked_code(code: str) -> str:
    element = f"<code>{escape(code)}</code>"
    if len(code) > LONGEST_PATH or not PATH_IN_CODE.search(code):
        return element
    return f'<a data-path="{escape(code)}">{element}</a>'


def marked_link(address: str) -> str:
    """Returns the opening tag for a link that does not lead to the web."""
    path, _, fragment = address.partition("#")
    if LINE_AT_END.match(f"#{fragment}"):
        path = address
    return f'<a data-path="{escape(unquote(path))}" title="{escape(unquote(address))}">'


def linked(html: str, chat: Session, beside: str = "") -> str:
    """`beside` names the file that the text comes from, whose folder is where its relative links start."""
    if not MARK.search(html):
        return html
    try:
        access = chat_access(chat)
    except Refusal:
        return html
    preview = reverse("file_preview", args=[chat.pk])
    folder = os.path.dirname(beside)

    def with_address(mark: re.Match[str]) -> str:
        name, line = _name_and_line(unescape(mark[1]))
        path = _openable(access, os.path.join(folder, name)) or _openable(access, name)
        if path is None:
            return mark[0]
        query = urlencode({"path": os.fsencode(path), "line": line})
        return f'{mark[0]} data-tab href="{preview}?{escape(query)}"'

    return MARK.sub(with_address, html, count=MOST_LINKS)


def _name_and_line(mention: str) -> tuple[str, str]:
    line = LINE_AT_END.search(mention)
    if line is None:
        return mention, ""
    return mention[: line.start()], line[1]


def _openable(access: Access, name: str) -> Path | None:
    try:
        path = resolve(access, name)
    except Refusal:
        return None
    if os.path.isfile(path) and access.may_read(path):
        return path
    return None
