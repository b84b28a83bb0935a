"""Points a workspace at the new place of its folder."""

from pathlib import Path

from django.db import transaction
from django.utils import timezone

from review_app.errors import Refusal
from review_app.models import ChangeSet
from review_app.recording.moving import follow_move
from sessions_app.actions.setup.workspaces import typed_folder
from sessions_app.models import Account, Session, Turn, Workspace
from sessions_app.record import announce


@transaction.atomic
def point_at(workspace: Workspace, written: str) -> None:
    """Its chats, settings, notes, tasks, cards and restores go along. Chats started at the new place join them."""
    if not Account.of(workspace.owner).is_trusted:
        raise Refusal("Your account cannot open the server's folders. Ask an administrator to grant the new place.")
    path = typed_folder(written)
    if path == workspace.path:
        raise Refusal(f"The workspace is at {path} already. Type the folder's new place.")
    newcomer = Workspace.objects.filter(owner=workspace.owner, path=path)
    chats = Session.objects.filter(workspace__in=[workspace, *newcomer])
    is_held = Session.objects.filter(pk__in=chats, console_until__gt=timezone.now()).exists()
    if is_held or Turn.objects.filter(session__in=chats, state=Turn.State.RUNNING).exists():
        raise Refusal("A chat of this workspace is still running. Stop it, and then try again.")

    chat_keys = [key for chat in workspace.chats.only("pk") for key in (chat.pk, chat.terminal_key)]
    # The old path may have led through a link, which is gone by now.
    recorded_at = ChangeSet.objects.filter(chat_key__in=chat_keys).values_list("workspace", flat=True).last()
    if recorded_at:
        follow_move(chat_keys, recorded_at, Path(path).resolve())
    Session.objects.filter(workspace__in=newcomer).update(workspace=workspace)
    newcomer.delete()
    workspace.owner.memories.filter(workspace_path=workspace.path).update(workspace_path=path)
    workspace.owner.scheduled_tasks.filter(workspace_path=workspace.path).update(workspace_path=path)
    workspace.path = path
    workspace.save(update_fields=["path"])
    for chat in workspace.chats.all():
        announce.changed(chat)
