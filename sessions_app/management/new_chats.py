"""The chats that a command in the terminal may go on with."""

import os

from django.contrib.auth.models import User
from django.db.models import QuerySet

from sessions_app.management.base import WrongCall, find_chat, find_user
from sessions_app.models import Session
from sessions_app.pages import sidebar


def chat_to_write_in(chat_id: str, user_name: str | None = None) -> Session:
    chat = find_chat(chat_id)
    if chat.parent_id or (user_name and chat.owner != find_user(user_name)):
        raise WrongCall(f'There is no chat "{chat.short_id}" that this user can write in.')
    return chat


def latest_chats(user: User, folder: str | None = None) -> QuerySet[Session]:
    """Selects a person's chats, or those of one folder, with the newest first."""
    chats = sidebar.own_chats(user.pk).select_related("workspace").order_by("-updated")
    if folder is None:
        return chats
    # A workspace's path is kept as it was written, and the current folder's never has links in it.
    real = os.path.realpath(os.path.expanduser(folder))
    return chats.filter(workspace__in=[each for each in user.workspaces.all() if os.path.realpath(each.path) == real])
