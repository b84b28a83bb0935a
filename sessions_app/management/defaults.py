"""The workspace and the model of a chat that is started from the terminal."""

import os

from django.conf import settings

from sessions_app.actions.setup import workspaces
from sessions_app.models import Account, Workspace


def workspace_at(account: Account, folder: str | None) -> Workspace:
    folder = folder or "."
    granted = account.user.workspaces.filter(path=os.path.abspath(folder)).first()
    return granted or workspaces.add(account, folder)


def usual_model(account: Account) -> str:
    return "" if settings.ODA_MODEL else account.last_model
