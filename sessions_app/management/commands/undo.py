import json
from argparse import ArgumentParser
from typing import Any

from sessions_app.actions.files import restores
from sessions_app.management import reports
from sessions_app.management.base import OdaCommand, find_chat
from sessions_app.runner import housekeeping


class Command(OdaCommand):
    help = "Undoes a chat's latest restore, revert, use or apply that still stands."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("chat")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, chat: str, **options: Any) -> None:
        housekeeping.close_lapsed()
        session = find_chat(chat)
        restore = restores.latest_to_undo(session)
        restores.undo(session.current_version(), restore)
        report = restore.undo_report()
        if options["json"]:
            self.stdout.write(json.dumps(reports.as_json(report)))
            return
        heading = f"The {restore.get_kind_display()} was undone."
        if report.skipped:
            heading = "Some files were not brought back. The chat's page offers their kept copies."
        self.stdout.write(reports.as_text(heading, report))
