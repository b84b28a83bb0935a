import sys
from argparse import ArgumentParser
from typing import Any

from review_app import patch
from sessions_app.management.base import OdaCommand, find_chat, find_turn


class Command(OdaCommand):
    help = "Prints a patch for git apply: one turn's changes, or those of the whole current version."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("chat")
        parser.add_argument("turn", nargs="?", type=int)

    def handle(self, *args: Any, chat: str, turn: int | None, **options: Any) -> None:
        version = find_chat(chat).current_version()
        turns = version.path_turns().select_related("change_set") if turn is None else [find_turn(version, turn)]
        recorded = [(turn.number, turn.change_set) for turn in turns if turn.change_set]
        built = patch.build([change_set for _, change_set in recorded])
        for number, change_set in recorded:
            if change_set.problem or not change_set.finished:
                self.stderr.write(f"Turn {number}: {change_set.problem or 'It is still running, and is left out.'}")
        for name, reason in built.left_out:
            self.stderr.write(f"Left out {name}: {reason}")
        for name in built.changed_between:
            self.stderr.write(f"{name} was also edited between the turns, and the patch includes those edits.")
        sys.stdout.buffer.write(built.data)
