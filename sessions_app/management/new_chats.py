"""The workspace and the model of a chat that is started from the terminal."""

import os

from django.conf import settings

from sessions_app.actions.setup import workspaces
from sessions_app.agents import choices
from sessions_app.management.base import WrongCall
from sessions_app.models import Account, Workspace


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
