from typing import Any

from review_app.errors import Refusal
from sessions_app.actions.files import restores
from sessions_app.management.base import ChatCommand
from sessions_app.models import Session


class Command(ChatCommand):
    def act(self, chat: Session, options: dict[str, Any]) -> None:
        restore = restores.latest_to_undo(chat)
        restores.undo(chat.current_version(), restore)
        report = restore.undo_report()
        heading = f"The {restore.get_kind_display()} was undone."
        if report.skipped:
            heading = "Some files were not brought back. The chat's page offers their kept copies."
        self.report(heading, report)
        if report.skipped:
            raise Refusal(f"The {restore.get_kind_display()} was not wholly undone. Remove the cause, then try again.")
