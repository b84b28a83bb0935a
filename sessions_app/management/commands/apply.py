import json
from argparse import ArgumentParser
from typing import Any

from review_app.models import Report
from sessions_app.actions.worktrees import applying
from sessions_app.management import reports
from sessions_app.management.base import OdaCommand, find_chat
from sessions_app.runner import housekeeping


class Command(OdaCommand):
    help = "Brings a worktree chat's changes into the workspace's folder. On a conflict it writes nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("chat")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, chat: str, **options: Any) -> None:
        housekeeping.close_lapsed()
        try:
            report = applying.apply(find_chat(chat).current_version())
        except applying.Conflicts as conflicts:
            if options["json"]:
                self.stdout.write(json.dumps(reports.as_json(Report(skipped=conflicts.files))))
            raise
        if options["json"]:
            self.stdout.write(json.dumps(reports.as_json(report)))
            return
        heading = "There is nothing new to apply."
        if report.restored or report.deleted:
            heading = f"Applied to your folder. To take it back: oda undo {chat}"
        self.stdout.write(reports.as_text(heading, report, verb="written"))
