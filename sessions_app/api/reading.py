"""The routes that change nothing. Their docstrings are part of openapi.json."""

from typing import Annotated
from uuid import UUID

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from ninja import Header, Query

from review_app import visible
from sessions_app.actions.conversation import export
from sessions_app.actions.conversation.export import Json
from sessions_app.actions.files import patches
from sessions_app.api import event_stream, schemas
from sessions_app.api.base import get, token_of
from sessions_app.models import Session
from sessions_app.pages import json_events, sidebar
from sessions_app.record import events
from sessions_app.views.access import chat_for, user_of

CHATS_A_PAGE = 50
PATCH = "text/x-diff"
EVENT_ID = r"^[0-9]{1,18}(-[0-9]{1,18}){2,}$"


def link_to(request: HttpRequest, chat: Session) -> Json:
    return {"chat": str(chat.pk), "url": request.build_absolute_uri(chat.get_absolute_url())}


@get("chats", schemas.ChatList)
def list_chats(request: HttpRequest, page: Annotated[int, Query(ge=1, le=10**6)] = 1) -> Json:
    """Lists the account's chats, the latest first."""
    latest = sidebar.own_chats(user_of(request).pk).select_related("workspace").order_by("-updated", "pk")
    start = (page - 1) * CHATS_A_PAGE
    chats = list(latest[start : start + CHATS_A_PAGE + 1])
    following = request.build_absolute_uri(f"?page={page + 1}") if chats[CHATS_A_PAGE:] else None
    return {"chats": [export.chat_as_json(chat) for chat in chats[:CHATS_A_PAGE]], "next": following}


@get("chats/{uuid:chat_id}", schemas.Chat)
def get_chat(request: HttpRequest, chat_id: UUID) -> Json:
    """Gives a chat with the turns of its current version."""
    chat = chat_for(request, chat_id)
    turns = [export.turn_as_json(turn) for turn in events.turns_of(chat.current_version())]
    details = {"mode": chat.mode, "turns": turns, "approvals": json_events.waiting_approvals(chat)}
    return export.chat_as_json(chat) | link_to(request, chat) | details


@get("chats/{uuid:chat_id}/events", event_stream.MEDIA_TYPE)
def follow_chat(
    request: HttpRequest,
    chat_id: UUID,
    last_id: Annotated[str, Header(alias="Last-Event-ID", pattern=EVENT_ID)] = str(json_events.Position()),
) -> StreamingHttpResponse:
    """Streams the current version's events, from its start or after Last-Event-ID, until no turn is running."""
    version = chat_for(request, chat_id).current_version()
    return event_stream.respond(token_of(request), version, json_events.Position.parse(last_id))


@get("chats/{uuid:chat_id}/diff", PATCH)
def get_diff(request: HttpRequest, chat_id: UUID, turn: int | None = None) -> HttpResponse:
    """Gives a patch of the current version, or of one turn. Lines above it, which git skips, say what it lacks."""
    version = chat_for(request, chat_id).current_version()
    patch, warnings = patches.of(version, None if turn is None else version.turn_numbered(turn))
    heading = "".join(f"# {visible.line(warning)}\n" for warning in warnings)
    return HttpResponse(heading.encode(errors="backslashreplace") + patch, content_type=PATCH)
