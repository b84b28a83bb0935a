"""A look at a file as it is now."""

import os
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlencode
from uuid import UUID

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from review_app import visible
from review_app.access import Access
from review_app.errors import Refusal
from review_app.state import path_key
from review_app.storage.files import display, open_regular, resolve
from sessions_app.actions.files import desktop
from sessions_app.history.changed_files import Changers, changers_of
from sessions_app.models import Step
from sessions_app.pages.rows import Row
from sessions_app.sandbox.policy import chat_access
from sessions_app.views.access import chat_for, step_for, user_of, viewer_of
from sessions_app.views.responses import done, number_in
from sessions_app.views.review import file_views, source_lines
from sessions_app.views.review.tabs import tab


def query_for(path: Path) -> str:
    return urlencode({"path": os.fsencode(path)})


def requested_file(request: HttpRequest, chat_id: UUID) -> tuple[Access, Path]:
    access = chat_access(chat_for(request, chat_id))
    # A name need not be UTF-8. Latin-1 keeps each byte, where `request.GET` would replace some.
    name = QueryDict(request.META["QUERY_STRING"], encoding="latin-1").get("path", "")
    return access, resolve(access, os.fsdecode(name.encode("latin-1")))


def has_desktop(request: HttpRequest) -> bool:
    return is_on_this_computer(request) and desktop.is_found()


def is_on_this_computer(request: HttpRequest) -> bool:
    """Behind a proxy, which a public address implies, every request seems to come from this computer."""
    is_proxied = settings.ODA_PUBLIC_URL or "X-Forwarded-For" in request.headers
    visitor = ip_address(request.META.get("REMOTE_ADDR") or "0.0.0.0")
    is_local = visitor.is_loopback and not is_proxied
    return is_local and user_of(request).is_superuser


@require_GET
@tab
def preview(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    """An open preview asks again as the chat goes on, with the `stamp` of what it shows."""
    access, path = requested_file(request, chat_id)
    chat = chat_for(request, chat_id)
    changers = changers_of(path, chat, access.workspace)
    context: dict[str, Any] = {
        "viewer": viewer_of(request, chat),
        "chat": chat,
        "changers": changers,
        "chat_id": chat_id,
        "name": display(access.workspace, path),
        "key": path_key(path),
        "path_query": query_for(path),
    }
    step = _changing_step(request)
    try:
        with open_regular(access, path) as file:
            status = os.fstat(file.fileno())
            context["stamp"] = _stamp(status, step, changers)
            if request.headers.get("Oda-Stamp") == context["stamp"]:
                return done()
            context["size"] = status.st_size
            context["can_download"] = status.st_size <= file_views.MOST_BYTES
            context["has_desktop"] = has_desktop(request)
            context["has_editor"] = is_on_this_computer(request)
            context["file_view"] = _file_view(request, file, path)
    except Refusal as refusal:
        context["problem"] = str(refusal)
    if step:
        context["step"] = step
        context["card"] = Row(step, viewer_of(request, step.turn.session)).whole_card
    return render(request, "review/preview.html", context)


def _changing_step(request: HttpRequest) -> Step | None:
    """The step whose comparison the link attaches."""
    step_id = number_in(request, "step")
    if not step_id:
        return None
    step = step_for(request, step_id)
    return step if Row(step, viewer_of(request, step.turn.session)).change else None


def _stamp(status: os.stat_result, step: Step | None, changers: Changers) -> str:
    stamp = f"{status.st_ino}-{status.st_size}-{status.st_ctime_ns}-{changers.total}"
    return f"{stamp}-{step.state}" if step else stamp


def _file_view(request: HttpRequest, file: BinaryIO, path: Path) -> file_views.FileView:
    line = number_in(request, "line")
    # A line past the first can only be pointed at in the source.
    as_source = request.GET.get("as") == "source" or line > 1
    return file_views.view_for(file, path, line, as_source=as_source)


@require_GET
def lines(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    """The page before or after those that a preview holds. Only a request for an earlier one names an end."""
    access, path = requested_file(request, chat_id)
    start = number_in(request, "start")
    end = number_in(request, "end")
    with open_regular(access, path) as file:
        text = file_views.text_of(file).text
    page = source_lines.page_of(path.name, text, start, end or start + source_lines.PAGE_LINES)
    # The preview that asked already holds the lines on the other side.
    page = replace(page, later=range(0)) if end else replace(page, earlier=range(0))
    context = {"page": page, "chat_id": chat_id, "path_query": query_for(path)}
    return render(request, "review/lines.html", context)


@require_POST
def open_on_desktop(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    access, path = requested_file(request, chat_id)
    if not has_desktop(request):
        raise PermissionDenied
    name = visible.line(display(access.workspace, path))
    if "reveal" in request.GET:
        desktop.reveal(access, path)
        words = f"Showing {name} in the file manager"
    else:
        desktop.open_file(access, path)
        words = f"Opened {name} in its usual app"
    return HttpResponse(words, content_type="text/plain; charset=utf-8")
