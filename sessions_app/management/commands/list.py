from typing import Any

from sessions_app.actions.conversation import export
from sessions_app.management.base import OdaCommand, find_user
from sessions_app.management.new_chats import latest_chats
from sessions_app.models import Session
from sessions_app.pages import sidebar


class Command(OdaCommand):
    def handle(self, *args: Any, workspace: str | None, limit: int, user: str | None, **options: Any) -> None:
        latest = latest_chats(find_user(user), workspace)
        chats = list(latest[:limit])
        self.answer({"chats": [export.chat_as_json(chat) for chat in chats]}, _as_lines(chats))
        total = latest.count()
        if not total:
            self.note('There are no chats here yet. Start one with: oda run "PROMPT"')
        elif total > limit:
            self.note(f"These are the latest {limit} of {total:,}. --limit shows more.")


def _as_lines(chats: list[Session]) -> list[str]:
    labels = sidebar.workspace_labels(chats[0].owner_id) if chats else {}
    places = [labels.get(chat.workspace_id or 0, sidebar.NO_WORKSPACE) for chat in chats]
    width = max(map(len, places), default=0)
    return [
        f"{chat.short_id}  {sidebar.age(chat.updated):>3}  {place:{width}}  {chat}"
        for chat, place in zip(chats, places, strict=True)
    ]
