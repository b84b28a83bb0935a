from typing import Any

from sessions_app.actions.conversation import export, transcript
from sessions_app.management import terminal
from sessions_app.management.base import OdaCommand, find_chat


class Command(OdaCommand):
    def handle(self, *args: Any, chat: str, **options: Any) -> None:
        found = find_chat(chat)
        if options["json"]:
            self.stdout.write(export.as_json(found))
        else:
            self.stdout.write(terminal.text(transcript.as_markdown(found)))
