import sys
from typing import Any

from sessions_app.actions.files import patches
from sessions_app.management.base import OdaCommand, find_chat, find_turn


class Command(OdaCommand):
    def handle(self, *args: Any, chat: str, turn: int | None, **options: Any) -> None:
        version = find_chat(chat).current_version()
        patch, warnings = patches.of(version, None if turn is None else find_turn(version, turn))
        self.warn(*warnings)
        if self.screen:
            self.screen.patch(patch)
        else:
            sys.stdout.buffer.write(patch)
