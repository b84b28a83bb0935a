from argparse import ArgumentParser
from typing import Any

from review_app.errors import Refusal
from sessions_app.actions.git import commits
from sessions_app.actions.git.commits import Outcome
from sessions_app.management.base import ChatCommand
from sessions_app.models import Session


class Command(ChatCommand):
    help = "Commits a chat's changes, and none of yours."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("-m", "--message", required=True, action="append", help="Each one is a paragraph.")

    def act(self, chat: Session, options: dict[str, Any]) -> None:
        outcome = commits.commit(chat, "\n\n".join(options["message"]))
        self.answer(_as_json(outcome), _as_lines(outcome))
        if outcome.commit is None:
            raise Refusal("None of this chat's changes can be committed." if outcome.skipped else commits.NOTHING_LEFT)
        self.warn(*outcome.commit.warnings)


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
