"""The chat for a turn that is started from the terminal."""

from sessions_app.management.base import WrongCall, find_chat, find_user
from sessions_app.models import Session


def chat_to_write_in(chat_id: str, user_name: str | None = None) -> Session:
    chat = find_chat(chat_id)
    if chat.parent_id or (user_name and chat.owner != find_user(user_name)):
        raise WrongCall(f'There is no chat "{chat.pk}" that this user can write in.')
    return chat
