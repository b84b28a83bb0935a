import json

from sessions_app.actions.console.execution import Execution
from sessions_app.actions.console.run import Run
from sessions_app.actions.conversation import export
from sessions_app.management.base import WrongCall
from sessions_app.management.console_command import ConsoleCommand
from sessions_app.models import Session
from sessions_app.sandbox.console.console import Console


class Command(ConsoleCommand):
    keeps_output = True

    def check_call(self, words: list[str]) -> None:
        if not words:
            raise WrongCall("Name the program to run, as in: oda exec -- make format")

    def run_in(self, chat: Session, console: Console, words: list[str]) -> Run:
        return Execution(chat, console, words, self.say)

    def summarise(self, run: Run) -> None:
        if self.wants_json:
            self.stdout.write(json.dumps(export.turn_as_json(run.turns[0]) | {"exit_code": run.exit_code}))
        else:
            super().summarise(run)
