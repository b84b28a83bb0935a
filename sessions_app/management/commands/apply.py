from typing import Any

from review_app.models import Report
from sessions_app.actions.worktrees import applying
from sessions_app.management.base import ChatCommand
from sessions_app.models import Session


class Command(ChatCommand):
    def act(self, chat: Session, options: dict[str, Any]) -> None:
        self.say(applying.about_branches(chat))
        try:
            report = applying.apply(chat.current_version())
        except applying.Conflicts as conflicts:
            if self.wants_json:
                self.report("", Report(skipped=conflicts.files))
            raise
        heading = "There is nothing new to apply."
        if report.restored or report.deleted:
            heading = f"Applied to your folder. To take it back: oda undo {chat.short_id}"
        self.report(heading, report, verb="written")
