"""Setting up, pausing and removing a scheduled task."""

from django.db import transaction

from review_app.errors import Refusal
from review_app.repository.layout import find_root
from sessions_app.agents import choices
from sessions_app.models import Session
from sessions_app.models.schedule import ScheduledRun, ScheduledTask, ScheduledTaskQuerySet
from sessions_app.record import announce
from sessions_app.sandbox.policy import workspace_access

EDITABLE = ["workspace_path", "prompt", "cron_line", "zone", "model_key", "mode", "in_worktree"]


def save(task: ScheduledTask) -> None:
    """A new task or an edited one. One that is paused stays so."""
    task.settle()
    chat = chat_to_be(task)
    if task.model_key:
        require_model(chat)
    # It is decided now and shown, so that a run never falls back to the person's own folder unannounced.
    if find_root(workspace_access(chat)) is None:
        task.in_worktree = False
    with transaction.atomic():
        if task.pk is None:
            task.save()
        else:
            row(task).update(**{name: getattr(task, name) for name in EDITABLE})
            row(task).exclude(next_run=None).update(next_run=task.next_run)
        announce.account_changed(task.owner_id)


def chat_to_be(task: ScheduledTask) -> Session:
    """An unsaved chat with the task's settings. Refuses if its folder is gone."""
    workspace = task.owner.workspaces.filter(path=task.workspace_path).first()
    if workspace is None:
        raise Refusal(f"{task.workspace_path} is not among your workspaces. Add it, or pick another for the task.")
    chat = Session(owner=task.owner, workspace=workspace, mode=task.mode, model_key=task.model_key)
    workspace_access(chat)
    return chat


def require_model(chat: Session) -> None:
    """A new chat would fall back to the first model, and so send the files to another provider unasked."""
    if chat.model_key and chat.model_key not in [choice.key for choice in choices.available_for(chat)]:
        raise Refusal("The task's model is no longer set up. Edit the task, and pick another.")
    choices.require_for(chat).check_for(chat)


def pause(task: ScheduledTask, because: str = "") -> None:
    """A run that is under way goes on."""
    row(task).pause(because)
    announce.account_changed(task.owner_id)


def resume(task: ScheduledTask) -> None:
    """The times that passed meanwhile are not made up for."""
    chat_to_be(task)
    row(task).filter(next_run=None).update(next_run=task.upcoming()[0], paused_because="", failures=0)
    announce.account_changed(task.owner_id)


@transaction.atomic
def remove(task: ScheduledTask) -> None:
    """The chats of its runs stay."""
    task.runs.filter(chat=None).delete()
    row(task).delete()
    announce.account_changed(task.owner_id)


def dismiss(run: ScheduledRun) -> None:
    """Takes it out of the Inbox. Its chat and worktree stay."""
    ScheduledRun.objects.filter(pk=run.pk).update(in_inbox=False)
    announce.account_changed(run.owner_id)


def row(task: ScheduledTask) -> ScheduledTaskQuerySet:
    return ScheduledTask.objects.filter(pk=task.pk)
