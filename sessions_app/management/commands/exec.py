import json
from argparse import ArgumentParser

from sessions_app.actions.console.execution import Execution
from sessions_app.actions.console.run import Run
from sessions_app.actions.conversation import export
from sessions_app.management.base import WrongCall
from sessions_app.management.console_command import ConsoleCommand
from sessions_app.models import Session
from sessions_app.sandbox.console.console import Console


class Command(ConsoleCommand):
    help = "Runs any program on this terminal, in the sandbox, as a turn with a card. It exits as the program did."
    keeps_output = True
    flags = (*ConsoleCommand.flags, "--json")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="The program's output then goes to standard error.")
        super().add_arguments(parser)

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
