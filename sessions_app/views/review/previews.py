"""A read-only look at a file as it is now."""

import os
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urlencode
from uuid import UUID

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from review_app.access import Access
from review_app.errors import Refusal
from review_app.files import display, open_regular, resolve
from review_app.state import path_key
from sessions_app.actions import desktop
from sessions_app.live.rows import Row
from sessions_app.sandbox.policy import chat_access
from sessions_app.views.access import chat_for, step_for, user_of
from sessions_app.views.responses import number_in
from sessions_app.views.review import viewers
from sessions_app.views.review.tabs import tab


def query_for(path: Path) -> str:
    return urlencode({"path": os.fsencode(path)})


def requested_file(request: HttpRequest, chat_id: UUID) -> tuple[Access, Path]:
    access = chat_access(chat_for(request, chat_id))
    # A name need not be text, and `request.GET` would replace the bytes that are not.
    names = parse_qs(request.META["QUERY_STRING"], errors="surrogateescape").get("path", [""])
    return access, resolve(access, names[0])


def has_desktop(request: HttpRequest) -> bool:
    """Behind a proxy, which a public address implies, every request seems to come from this computer."""
    is_proxied = settings.ODA_PUBLIC_URL or "X-Forwarded-For" in request.headers
    is_local = not is_proxied and ip_address(request.META.get("REMOTE_ADDR") or "0.0.0.0").is_loopback
    return is_local and user_of(request).is_superuser and desktop.is_found()


@require_GET
@tab
def preview(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    access, path = requested_file(request, chat_id)
    line, name = number_in(request, "line"), display(access.workspace, path)
    context: dict[str, Any] = {"chat_id": chat_id, "name": name, "key": path_key(path), "path_query": query_for(path)}
    if step_id := number_in(request, "step"):
        step = step_for(request, step_id)
        context |= {"step": step, "card": step.card} if Row(step, step.turn.session).has_counts else {}
    # A line past the first can only be pointed at in the source.
    as_source = request.GET.get("as", "source" if line > 1 else "") == "source"
    try:
        with open_regular(access, path) as file:
            context |= viewers.view(file, path, line, as_source=as_source) | {"has_desktop": has_desktop(request)}
    except Refusal as refusal:
        context["problem"] = str(refusal)
    return render(request, "review/preview.html", context)


@require_GET
def lines(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    access, path = requested_file(request, chat_id)
    start, end = number_in(request, "start"), number_in(request, "end")
    with open_regular(access, path) as file:
        text = viewers.text_of(file.read(viewers.MOST_BYTES)) or ""
    page = viewers.page_of(path.name, text, start, end or start + viewers.PAGE_LINES)
    # The page that asked already holds the lines on the other side.
    page["later" if end else "earlier"] = None
    return render(request, "review/lines.html", page | {"chat_id": chat_id, "path_query": query_for(path)})


@require_POST
def open_on_desktop(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    access, path = requested_file(request, chat_id)
    if not has_desktop(request):
        raise PermissionDenied
    if "reveal" in request.GET:
        desktop.reveal(access, path)
        words = f"Showing {display(access.workspace, path)} in the file manager"
    else:
        desktop.open_file(access, path)
        words = f"Opened {display(access.workspace, path)} in its usual app"
    return HttpResponse(words, content_type="text/plain; charset=utf-8")
