"""The chat, the workspace and the model for a turn that is started from the terminal."""

import os

from django.conf import settings

from sessions_app.actions.setup import workspaces
from sessions_app.agents import choices
from sessions_app.management.base import WrongCall, find_chat, find_user
from sessions_app.models import Account, Session, Workspace


def chat_to_write_in(chat_id: str, user_name: str | None = None) -> Session:
    chat = find_chat(chat_id)
    if chat.parent_id or (user_name and chat.owner != find_user(user_name)):
        raise WrongCall(f'There is no chat "{chat.pk}" that this user can write in.')
    return chat


def workspace_at(account: Account, folder: str | None) -> Workspace:
    folder = folder or "."
    granted = account.user.workspaces.filter(path=os.path.abspath(folder)).first()
    return granted or workspaces.add(account, folder)


def usual_model(account: Account) -> str:
    return "" if settings.ODA_MODEL else account.last_model


def model_key(name: str) -> str:
    """Returns the key of the first model that has this label, name or provider:name."""
    available = choices.available()
    for choice in available:
        if name in (choice.label, choice.name, f"{choice.model.provider}:{choice.model.name}"):
            return choice.key
    known = ", ".join(choice.label for choice in available) or "none"
    raise WrongCall(f'No model "{name}" is set up. Add it in Settings, or pick one of these: {known}.')
