"""Every view fetches through these, so another person's things are simply not found.

That holds for a shared chat too, except in a view that is marked `open_to_reviewers`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from sessions_app.models import Account, Attachment, Session, Step, Version, Workspace
from sessions_app.models.sharing import Share
from sessions_app.pages.viewer import Viewer
from sessions_app.views.masking import mask_secrets_of

View = TypeVar("View", bound=Callable[..., Any])


def open_to_reviewers(view: View) -> View:
    """Marks a view that reviewers may use. It must draw for the request's viewer, from the chat's record alone."""
    vars(view)["is_open_to_reviewers"] = True
    return view


def user_of(request: HttpRequest) -> User:
    """Returns the signed-in user. LoginRequiredMiddleware has turned everyone else away."""
    return cast(User, request.user)


def viewer_of(request: HttpRequest, chat: Session) -> Viewer:
    return Viewer(chat, user_of(request).pk)


def account_of(request: HttpRequest) -> Account:
    return Account.of(user_of(request))


def require_trusted(request: HttpRequest) -> None:
    if not account_of(request).is_trusted:
        raise PermissionDenied


def workspace_for(request: HttpRequest, workspace_id: int) -> Workspace:
    return get_object_or_404(user_of(request).workspaces, pk=workspace_id)


def chat_for(request: HttpRequest, chat_id: UUID) -> Session:
    if own := user_of(request).chats.select_related("workspace").filter(pk=chat_id).first():
        return own
    chat = get_object_or_404(Session.objects.select_related("workspace", "owner"), pk=chat_id)
    _require_admitted(request, chat)
    return chat


def version_for(request: HttpRequest, chat_id: UUID, number: int) -> Version:
    return get_object_or_404(chat_for(request, chat_id).versions, number=number)


def step_for(request: HttpRequest, step_id: int) -> Step:
    step = get_object_or_404(Step.objects.select_related("turn__session__workspace"), pk=step_id)
    _require_admitted(request, step.turn.session)
    return step


def attachment_for(request: HttpRequest, attachment_id: UUID) -> Attachment:
    attachment = get_object_or_404(Attachment, pk=attachment_id)
    if attachment.owner_id == user_of(request).pk or any(admits(request, chat) for chat in attachment.chats.all()):
        return attachment
    raise Http404


def admits(request: HttpRequest, chat: Session) -> bool:
    """Whether this view may show the chat to the person."""
    user = user_of(request)
    if chat.owner_id == user.pk:
        return True
    view = request.resolver_match and request.resolver_match.func
    is_admitted = getattr(view, "is_open_to_reviewers", False) and Share.admits(user, chat)
    if is_admitted:
        mask_secrets_of(chat, request)
    return is_admitted


def _require_admitted(request: HttpRequest, chat: Session) -> None:
    if not admits(request, chat):
        raise Http404
