from typing import Any

from sessions_app.actions.rewinding import versions
from sessions_app.management.base import ChatCommand, WrongCall, find_turn
from sessions_app.models import Session


class Command(ChatCommand):
    def act(self, chat: Session, options: dict[str, Any]) -> None:
        if options["commands"] and not options["restore"]:
            raise WrongCall("--commands is part of a restore. Add --restore.")
        viewed = chat.current_version()
        at = versions.point(viewed, find_turn(viewed, options["turn"]))
        version, report, problems = versions.rewind_unasked(
            at, restore=options["restore"], commands=options["commands"]
        )
        self.warn(*problems)
        heading = f"Version {version.number} starts just before turn {options['turn']}."
        self.report(heading, report, chat=str(chat.pk), version=version.number, prompt=at.prompt.text)
