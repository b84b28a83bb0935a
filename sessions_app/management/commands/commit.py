import json
from argparse import ArgumentParser
from typing import Any

from review_app.errors import Refusal
from sessions_app.actions.git import commits
from sessions_app.actions.git.commits import Outcome
from sessions_app.management import terminal
from sessions_app.management.base import OdaCommand, find_chat
from sessions_app.runner import housekeeping


class Command(OdaCommand):
    help = "Commits a chat's changes, and none of yours."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("chat")
        parser.add_argument("-m", "--message", required=True, action="append", help="Each one is a paragraph.")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, chat: str, message: list[str], **options: Any) -> None:
        housekeeping.close_lapsed()
        outcome = commits.commit(find_chat(chat), "\n\n".join(message))
        if options["json"]:
            self.stdout.write(json.dumps(_as_json(outcome)))
        else:
            for line in _as_lines(outcome):
                self.stdout.write(terminal.line(line))
        if outcome.commit is None:
            raise Refusal("None of this chat's changes can be committed." if outcome.skipped else commits.NOTHING_LEFT)
        for warning in outcome.commit.warnings:
            self.stderr.write(terminal.line(warning))


def _as_json(outcome: Outcome) -> dict[str, Any]:
    skipped = [{"path": item.name, "reason": item.reason} for item in outcome.skipped]
    if outcome.commit is None:
        return {"commit": None, "files": [], "skipped": skipped}
    return {"commit": outcome.commit.id, "files": outcome.commit.files, "skipped": skipped}


def _as_lines(outcome: Outcome) -> list[str]:
    lines = []
    if made := outcome.commit:
        lines.append(f"Committed {made.id[:7]} to {made.branch}: {made.subject}")
        lines += [f"committed: {name}" for name in made.files]
    return lines + [f"skipped: {item.name} ({item.reason})" for item in outcome.skipped]
