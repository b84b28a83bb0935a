"""Taking a folder away from an account, and giving it back."""

from django.db import transaction

from sessions_app.models import Session, Workspace
from sessions_app.record import announce


@transaction.atomic
def take_back(workspace: Workspace) -> None:
    """Its chats stay, without files, and remember where they were."""
    chats = list(workspace.chats.all())
    workspace.chats.update(workspace=None, former_workspace=workspace.path)
    workspace.delete()
    _announce(workspace, chats)


def bring_chats_back(workspace: Workspace) -> None:
    """Those that were in this folder when it was last taken away."""
    waiting = Session.objects.filter(owner=workspace.owner_id, workspace=None, former_workspace=workspace.path)
    chats = list(waiting)
    waiting.update(workspace=workspace, former_workspace="")
    _announce(workspace, chats)


def _announce(workspace: Workspace, chats: list[Session]) -> None:
    announce.account_changed(workspace.owner_id)
    for chat in chats:
        announce.changed(chat)
