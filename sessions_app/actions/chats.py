"""A chat's life in the sidebar."""

import shutil
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from review_app import retention
from review_app.errors import Refusal
from sessions_app.actions import announce, attachments, record, turns
from sessions_app.agent import choices
from sessions_app.models import Account, Job, Mode, Reminder, Session, Turn, Workspace
from sessions_app.sandbox.policy import modes_for

TITLE_LENGTH = 200


@transaction.atomic
def create(owner: User, workspace: Workspace | None, mode: str = Mode.WORKSPACE_WRITE, **fields: Any) -> Session:
    _check_mode(owner, mode)
    chat = Session.objects.create(owner=owner, workspace=workspace, mode=mode, **fields)
    chat.versions.create()
    announce.changed(chat)
    return chat


def blank(owner: User, workspace: Workspace | None) -> Session:
    """A chat to start in. An unused one is taken again, so that opening Oda leaves no trail of empty chats."""
    unused = owner.chats.filter(workspace=workspace, last_seq=0, title="", parent=None, archived=False)
    chat = unused.exclude(model_key=choices.TOUR_KEY).first() or create(owner, workspace)
    update(chat, updated=timezone.now(), model_key=chat.model_key or Account.of(owner).last_model)
    return chat


def rename(chat: Session, title: str) -> None:
    title = " ".join(title.split())
    if not 0 < len(title) <= TITLE_LENGTH:
        raise Refusal(f"A chat's name needs 1 to {TITLE_LENGTH} characters.")
    update(chat, title=title)


def update(chat: Session, **fields: Any) -> None:
    vars(chat).update(fields)
    chat.save(update_fields=list(fields))
    announce.changed(chat)


def set_mode(chat: Session, mode: str) -> None:
    _check_mode(chat.owner, mode)
    Session.objects.filter(pk__in=[member.pk for member in with_helpers(chat)]).update(mode=mode)
    update(chat, mode=mode)


def _check_mode(owner: User, mode: str) -> None:
    if mode not in modes_for(Account.of(owner)):
        raise Refusal(f'Your account cannot use the mode "{mode}". Pick another, or ask an administrator.')


def set_model(chat: Session, key: str) -> None:
    if key not in [choice.key for choice in choices.available()]:
        raise Refusal("That model is no longer set up. Pick another.")
    update(chat, model_key=key)
    Account.objects.filter(pk=chat.owner_id).update(last_model=key)


def with_helpers(chat: Session) -> list[Session]:
    family = generation = [chat]
    while generation := list(Session.objects.filter(parent__in=generation)):
        family = [*family, *generation]
    return family


def stop_background_work(chat: Session) -> None:
    """Its helpers stop with the jobs that run them. The model is not told: the version that knew of them is over."""
    chat.jobs.filter(state=Job.State.RUNNING).update(stop_requested=True)
    chat.jobs.filter(reported=False).update(reported=True)
    Reminder.objects.filter(version__session=chat).delete()
    announce.changed(chat)


def delete(chat: Session) -> None:
    with record.locked(chat):
        turns.require_idle(chat, "deleting the chat")
        family = with_helpers(chat)
        if Turn.objects.filter(session__in=family, state=Turn.State.RUNNING).exists():
            raise Refusal("A helper of this chat is still working. Stop it in Activity, then delete the chat.")
        key, folders = chat.pk, [member.results_folder for member in family]
        files = list(attachments.only_in(family))
        announce.changed(chat)
        _leave_shared_cards_to_branches(chat)
        chat.delete()
    attachments.discard(files)
    retention.forget_chat(key)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def _leave_shared_cards_to_branches(chat: Session) -> None:
    shared = Turn.objects.filter(change_set__chat_key=chat.pk).exclude(session=chat)
    for branch_id in set(shared.values_list("session", flat=True)):
        retention.hand_over(shared.filter(session=branch_id).values_list("change_set", flat=True), branch_id)
