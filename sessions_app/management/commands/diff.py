import sys
from typing import Any

from sessions_app.actions.files import reverts
from sessions_app.management import terminal
from sessions_app.management.base import OdaCommand, find_chat, find_turn
from sessions_app.record import file_records


class Command(OdaCommand):
    def handle(self, *args: Any, chat: str, turn: int | None, **options: Any) -> None:
        version = find_chat(chat).current_version()
        turns = list(version.path_turns().select_related("change_set"))
        if turn is not None:
            turns = [find_turn(version, turn)]
        change_sets = {turn.number: turn.change_set for turn in turns if turn.change_set}
        if turn is None:
            turns = file_records.with_leftovers(version, turns)
        built = reverts.patch_without_reverted(version.session, [each.change_set for each in turns if each.change_set])
        for number, change_set in change_sets.items():
            if change_set.problem:
                self.warn(f"Turn {number}: {change_set.problem}")
            elif not change_set.finished:
                self.warn(f"Turn {number}: It is still running, and is left out.")
        for name, reason in built.left_out:
            self.warn(f"Left out {name}: {reason}")
        for name in built.changed_between:
            self.warn(f"{name} was also edited between the turns, and the patch includes those edits.")
        terminal.write_patch(built.data, sys.stdout.buffer)
