from typing import Any

from review_app.models import Consent, Report
from review_app.restoring.selection import Selection
from sessions_app.actions.files import restore_previews, restores
from sessions_app.actions.rewinding import versions
from sessions_app.management.base import ChatCommand, WrongCall
from sessions_app.models import Session


class Command(ChatCommand):
    def act(self, chat: Session, options: dict[str, Any]) -> None:
        number = options["number"]
        version = chat.versions.filter(number=number).first()
        if version is None:
            raise WrongCall(f"There is no version {number}. This chat has {chat.version_count}, counted from 1.")
        preview = restore_previews.as_version_left(version)
        self.warn(*preview.problems)
        report = Report()
        if preview.items:
            report = restores.use_files_of(version, Selection(consents=[Consent.STEPS, Consent.COMMANDS])).report()
        else:
            versions.switch(version)
        self.report(f"The chat is now on version {number}.", report)
