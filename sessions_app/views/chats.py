"""Making, managing and exporting chats."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.http import require_GET, require_POST

from review_app.errors import Refusal
from sessions_app.actions.conversation import chats
from sessions_app.actions.conversation.export import as_json
from sessions_app.actions.conversation.transcript import as_markdown
from sessions_app.actions.worktrees import creation
from sessions_app.views.access import chat_for, user_of, workspace_for
from sessions_app.views.responses import done, go_to, uuids

NAME_CHARACTERS = 60


@require_POST
def new(request: HttpRequest, workspace_id: int | None = None) -> HttpResponse:
    """Without a workspace in the address, it takes that of the chat that is open."""
    user = user_of(request)
    open_workspace = request.POST.get("workspace", "")
    if workspace_id is None and open_workspace.isdecimal():
        workspace_id = int(open_workspace)
    workspace = None
    if workspace_id:
        workspace = workspace_for(request, workspace_id)
    asked_from = request.headers.get("HX-Current-URL", "")
    chat = chats.blank(user, workspace, drafts=uuids(request, "draft"), asked_from=asked_from)
    return go_to(request, chat.get_absolute_url())


@require_POST
def new_in_worktree(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    beside = chat_for(request, chat_id)
    chat = chats.create(beside.owner, beside.workspace, model_key=beside.model_key)
    try:
        creation.create_for(chat)
    except Refusal:
        chats.delete(chat)
        raise
    return go_to(request, chat.get_absolute_url())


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
    was_open = str(chat_id) in request.headers.get("HX-Current-URL", "")
    if was_open:
        return go_to(request, reverse("home"))
    return done()


@require_POST
def set_mode(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chats.set_mode(chat_for(request, chat_id), request.POST.get("mode", ""))
    return done()


@require_POST
def set_model(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chats.set_model(chat_for(request, chat_id), request.POST.get("model", ""))
    return done()


@require_POST
def set_effort(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chats.set_effort(chat_for(request, chat_id), request.POST.get("effort", ""))
    return done()


@require_GET
def export(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    name = slugify(chat.title, allow_unicode=True)[:NAME_CHARACTERS] or "chat"
    if "json" in request.GET:
        return _download(as_json(chat), "application/json", f"{name}.json")
    return _download(as_markdown(chat), "text/markdown; charset=utf-8", f"{name}.md")


def _download(text: str, media_type: str, file_name: str) -> HttpResponse:
    disposition = content_disposition_header(as_attachment=True, filename=file_name)
    return HttpResponse(text, content_type=media_type, headers={"Content-Disposition": disposition})
