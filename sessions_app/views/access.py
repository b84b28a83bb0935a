"""Every view fetches through these, so another person's things are simply not found."""

from typing import cast
from uuid import UUID

from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest
from django.shortcuts import get_object_or_404

from sessions_app.models import Account, Session, Step, Version


def user_of(request: HttpRequest) -> User:
    """LoginRequiredMiddleware has turned everyone else away."""
    return cast(User, request.user)


def account_of(request: HttpRequest) -> Account:
    return Account.of(user_of(request))


def require_trusted(request: HttpRequest) -> None:
    if not account_of(request).is_trusted:
        raise PermissionDenied


def chat_for(request: HttpRequest, chat_id: UUID) -> Session:
    return get_object_or_404(user_of(request).chats.select_related("workspace"), pk=chat_id)


def version_for(request: HttpRequest, chat_id: UUID, number: int) -> Version:
    return get_object_or_404(chat_for(request, chat_id).versions, number=number)


def step_for(request: HttpRequest, step_id: int) -> Step:
    steps = Step.objects.select_related("turn__session__workspace")
    return get_object_or_404(steps, pk=step_id, turn__session__owner=user_of(request))
