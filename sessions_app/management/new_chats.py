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
    """Returns the key of a model, which goes by its label, its name or provider:name."""
    available = choices.available()
    matching = [
        each for each in available if name in (each.label, each.name, f"{each.model.provider}:{each.model.name}")
    ]
    if len(matching) == 1:
        return matching[0].key
    if matching:
        labels = ", ".join(f'"{choice.label}"' for choice in matching)
        raise WrongCall(f'Several models are called "{name}". Pick one of these: {labels}.')
    known = ", ".join(choice.label for choice in available) or "none"
    raise WrongCall(f'No model "{name}" is set up. Add it in Settings, or pick one of these: {known}.')
