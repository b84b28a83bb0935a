import json
from argparse import ArgumentParser
from typing import Any

from review_app.models import Consent, Report
from review_app.restoring.selection import Selection
from sessions_app.actions.files import restore_previews
from sessions_app.actions.rewinding import versions
from sessions_app.management import reports, terminal
from sessions_app.management.base import OdaCommand, WrongCall, find_chat, find_turn
from sessions_app.runner import housekeeping


class Command(OdaCommand):
    help = "Cuts a new version of a chat from just before one of its turns."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("chat")
        parser.add_argument("turn", type=int)
        parser.add_argument("--restore", action="store_true", help="Put back what the dialog would have ticked.")
        parser.add_argument("--commands", action="store_true", help="Also put back what Oda's commands changed.")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, chat: str, turn: int, restore: bool, commands: bool, **options: Any) -> None:
        if commands and not restore:
            raise WrongCall("--commands is part of a restore. Add --restore.")
        housekeeping.close_lapsed()
        viewed = find_chat(chat).current_version()
        at = versions.point(viewed, find_turn(viewed, turn))
        selection = self._selection(at, commands) if restore else None
        version = versions.rewind(at, selection)
        note = version.entries.exclude(restore=None).first()
        report = note.restore.report() if note and note.restore else Report()
        if options["json"]:
            cut = {"chat": str(version.session_id), "version": version.number, "prompt": at.prompt.text}
            self.stdout.write(json.dumps(cut | reports.as_json(report)))
        else:
            self.stdout.write(reports.as_text(f"Version {version.number} starts just before turn {turn}.", report))

    def _selection(self, at: versions.Point, with_commands: bool) -> Selection | None:
        preview = restore_previews.at_message(at.viewed, at.turn)
        for problem in preview.problems:
            self.stderr.write(terminal.line(problem))
        if not preview.items:
            return None
        return Selection(consents=[Consent.STEPS, Consent.COMMANDS] if with_commands else [Consent.STEPS])
