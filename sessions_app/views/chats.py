"""Making and managing chats."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.decorators.http import require_POST

from sessions_app.actions import chats
from sessions_app.views.access import chat_for, user_of
from sessions_app.views.responses import done, go_to


@require_POST
def new(request: HttpRequest, workspace_id: int | None = None) -> HttpResponse:
    user, beside = user_of(request), request.POST.get("workspace", "")
    workspace_id = workspace_id or (int(beside) if beside.isdecimal() else None)
    workspace = get_object_or_404(user.workspaces, pk=workspace_id) if workspace_id else None
    return go_to(request, chats.blank(user, workspace).get_absolute_url())


@require_POST
def rename(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chats.rename(chat_for(request, chat_id), request.POST.get("title", ""))
    return done()


@require_POST
def pin(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chats.update(chat_for(request, chat_id), pinned=bool(request.POST.get("on")))
    return done()


@require_POST
def archive(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chats.update(chat_for(request, chat_id), archived=bool(request.POST.get("on")))
    return done()


@require_POST
def delete(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chats.delete(chat_for(request, chat_id))
    return go_to(request, reverse("home")) if str(chat_id) in request.headers.get("HX-Current-URL", "") else done()


@require_POST
def set_mode(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chats.set_mode(chat_for(request, chat_id), request.POST.get("mode", ""))
    return done()


@require_POST
def set_model(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chats.set_model(chat_for(request, chat_id), request.POST.get("model", ""))
    return done()
