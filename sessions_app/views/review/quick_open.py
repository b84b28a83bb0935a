"""Ctrl/Cmd+P: the files that match what is typed, as links to their previews."""

import heapq
import os
import re
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from review_app import recording
from review_app.access import Access
from review_app.storage.files import display, resolve
from sessions_app.sandbox.policy import chat_access
from sessions_app.views.access import chat_for
from sessions_app.views.review.previews import query_for

MOST_HITS = 30
LONGEST_QUERY = 500
LIST_FRESH_SECONDS = 3
NAME_AND_LINE = re.compile(r"(?P<name>.*?)(?::(?P<line>\d{0,9})(?::\d*)?)?", re.DOTALL)
# How the list of names writes a byte that is not UTF-8.
ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")


@dataclass(frozen=True)
class Hit:
    name: str
    path_query: str


@require_GET
def hits(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    access = chat_access(chat_for(request, chat_id))
    query = request.GET.get("q", "").strip()[:LONGEST_QUERY]
    typed = NAME_AND_LINE.fullmatch(query)
    assert typed
    names = _best_names(access, typed["name"])
    # Typed whole, a path also opens a file that the list leaves out, such as an ignored one.
    typed_path = resolve(access, typed["name"])
    if os.path.isfile(typed_path) and access.may_read(typed_path):
        names.insert(0, display(access.workspace, typed_path))
    found = [Hit(name, query_for(_path_of(access, name))) for name in dict.fromkeys(names)]
    context = {"chat_id": chat_id, "hits": found, "query": query, "line": typed["line"]}
    return render(request, "review/file_hits.html", context)


def _best_names(access: Access, typed: str) -> list[str]:
    """Those that hold the typed letters in order, so that `usview` finds `users/views.py`."""
    typed = typed.casefold()
    letters = [re.escape(letter) for letter in typed if not letter.isspace()]
    in_order = re.compile("".join(f"[^{letter}]*+{letter}" for letter in letters))
    listed = _listed(access, period=int(time.monotonic() / LIST_FRESH_SECONDS))
    matching = [name for name in listed if in_order.match(name.casefold())]

    def rank(name: str) -> tuple[bool, bool, bool, bool, int]:
        path = name.casefold()
        own_name = path.rpartition("/")[2]
        is_scattered = not in_order.match(own_name)
        return not own_name.startswith(typed), typed not in own_name, typed not in path, is_scattered, len(path)

    return heapq.nsmallest(MOST_HITS, matching, key=rank)


@lru_cache(maxsize=4)
def _listed(access: Access, period: int) -> list[str]:
    """`period` only makes the cached list expire, so that the folder is not listed for each keystroke."""
    return recording.list_names(access)


def _path_of(access: Access, name: str) -> Path:
    path = access.workspace / name
    if "\\x" not in name or os.path.lexists(path):
        return path
    real_name = ESCAPED_BYTE.sub(lambda found: bytes.fromhex(found[1].decode()), name.encode())
    return access.workspace / os.fsdecode(real_name)
