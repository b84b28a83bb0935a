import json
from argparse import ArgumentParser
from typing import Any

from review_app.models import Consent, Report
from review_app.restoring.selection import Selection
from sessions_app.actions.files import restore_previews, restores
from sessions_app.actions.rewinding import versions
from sessions_app.management import reports, terminal
from sessions_app.management.base import OdaCommand, WrongCall, find_chat
from sessions_app.runner import housekeeping


class Command(OdaCommand):
    help = "Switches to a version of a chat, and puts the files as it left them. Others' changes are skipped."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("chat")
        parser.add_argument("number", metavar="version", type=int)
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, chat: str, number: int, **options: Any) -> None:
        housekeeping.close_lapsed()
        session = find_chat(chat)
        version = session.versions.filter(number=number).first()
        if version is None:
            raise WrongCall(f"There is no version {number}. This chat has {session.version_count}, counted from 1.")
        preview = restore_previews.as_version_left(version)
        for problem in preview.problems:
            self.stderr.write(terminal.line(problem))
        report = Report()
        if preview.items:
            report = restores.use_files_of(version, Selection(consents=[Consent.STEPS, Consent.COMMANDS])).report()
        else:
            versions.switch(version)
        if options["json"]:
            self.stdout.write(json.dumps(reports.as_json(report)))
        else:
            self.stdout.write(reports.as_text(f"The chat is now on version {number}.", report))
