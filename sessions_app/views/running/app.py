"""The preview of a chat's running app. The app itself is served by `live/preview`."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST

from review_app.errors import Refusal
from review_app.models import Comment
from sessions_app.actions.conversation import comments, queue
from sessions_app.live.preview import origins
from sessions_app.models import OpenPort
from sessions_app.views.access import chat_for
from sessions_app.views.attempts.pages import attempt_for
from sessions_app.views.pages import page
from sessions_app.views.responses import done, number_in, typed
from sessions_app.views.review.tabs import tab

ABOUT_ERRORS = "The preview shows these errors. Find their cause, and fix it."


@require_GET
@tab
def show(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    ports = set(OpenPort.of(chat.pk).values_list("port", flat=True))
    port = number_in(request, "port") or min(ports, default=0)
    context: dict[str, Any] = {"chat": chat, "port": port, "ports": sorted({port, *ports})}
    try:
        context["origin"] = origins.origin_of(request, chat.pk, port)
    except Refusal as refusal:
        context["problem"] = str(refusal)
    return render(request, "running/app.html", context | {"path": request.GET.get("path") or "/"})


@require_GET
def enter(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    port = number_in(request, "port")
    return HttpResponseRedirect(origins.entrance(request, chat.pk, port, request.GET.get("path", "")))


@require_GET
def of_attempts(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    attempt = attempt_for(request, chat_id)
    origins.pattern_for(request)
    apps = [(sibling, OpenPort.of(sibling.chat_id).first()) for sibling in attempt.with_siblings()]
    context = {"chat": attempt.chat, "apps": apps, "path": request.GET.get("path") or "/"}
    return page(request, "running/attempts.html", context)


@require_POST
def comment(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    text = comments.checked_text(typed(request, "text"))
    element = comments.quoting(chat, Comment.Source.ELEMENT, typed(request, "address"), typed(request, "quote"), text)
    comments.add_quoting(chat, element)
    return done()


@require_POST
def send_errors(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    errors = comments.quoting(chat, Comment.Source.CONSOLE, typed(request, "address"), typed(request, "quote"))
    queue.send(chat, chat.current_version(), ABOUT_ERRORS, own_comments=[errors])
    return done()
