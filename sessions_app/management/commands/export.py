from argparse import ArgumentParser
from typing import Any

from sessions_app.actions.conversation import export, transcript
from sessions_app.management import terminal
from sessions_app.management.base import OdaCommand, find_chat


class Command(OdaCommand):
    help = "Prints a chat's current version as Markdown, or its whole record as JSON."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("chat")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, chat: str, **options: Any) -> None:
        found = find_chat(chat)
        if options["json"]:
            self.stdout.write(export.as_json(found))
        else:
            self.stdout.write(terminal.text(transcript.as_markdown(found)))
