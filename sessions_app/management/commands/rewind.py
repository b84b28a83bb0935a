from typing import Any

from review_app.models import Consent, Report
from review_app.restoring.selection import Selection
from sessions_app.actions.files import restore_previews
from sessions_app.actions.rewinding import versions
from sessions_app.management.base import ChatCommand, WrongCall, find_turn
from sessions_app.models import Session


class Command(ChatCommand):
    def act(self, chat: Session, options: dict[str, Any]) -> None:
        if options["commands"] and not options["restore"]:
            raise WrongCall("--commands is part of a restore. Add --restore.")
        viewed = chat.current_version()
        at = versions.point(viewed, find_turn(viewed, options["turn"]))
        selection = self._selection(at, options["commands"]) if options["restore"] else None
        version = versions.rewind(at, selection)
        note = version.entries.exclude(restore=None).first()
        report = note.restore.report() if note and note.restore else Report()
        heading = f"Version {version.number} starts just before turn {options['turn']}."
        self.report(heading, report, chat=str(chat.pk), version=version.number, prompt=at.prompt.text)

    def _selection(self, at: versions.Point, with_commands: bool) -> Selection | None:
        preview = restore_previews.at_message(at.viewed, at.turn)
        self.warn(*preview.problems)
        if not preview.items:
            return None
        return Selection(consents=[Consent.STEPS, Consent.COMMANDS] if with_commands else [Consent.STEPS])
