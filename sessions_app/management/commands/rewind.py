import json
from argparse import ArgumentParser
from typing import Any

from review_app.models import Report
from sessions_app.actions import housekeeping, restores, versions
from sessions_app.management.base import OdaCommand, find_chat, find_turn


class Command(OdaCommand):
    help = "Cuts a new version of a chat from just before one of its turns."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("chat")
        parser.add_argument("turn", type=int)
        parser.add_argument("--restore", action="store_true", help="Put back what the dialog would have ticked.")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, chat: str, turn: int, restore: bool, **options: Any) -> None:
        housekeeping.close_lapsed()
        viewed = find_chat(chat).current_version()
        at = versions.point(viewed, find_turn(viewed, turn))
        items = restores.plan(viewed, at.turn) if restore else []
        version = versions.rewind(at, [item.key for item in items if item.ticked] if items else None)
        note = version.entries.first()
        report = (note and note.report()) or Report()
        skipped = dict(report.skipped) | {item.name: item.reason for item in items if not item.ticked}
        outcome = {
            "chat": str(version.session_id),
            "version": version.number,
            "prompt": at.prompt.text,
            "restored": report.restored,
            "deleted": report.deleted,
            "skipped": [{"path": name, "reason": reason} for name, reason in skipped.items()],
        }
        if options["json"]:
            self.stdout.write(json.dumps(outcome))
        else:
            self.stdout.write(
                f"Version {version.number} starts just before turn {turn}.{note.outcome() if note else ''}"
            )
