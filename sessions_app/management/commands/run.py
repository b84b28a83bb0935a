import asyncio
import json
import os
import signal
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import transaction

from review_app.errors import Refusal
from review_app.fields import storable
from sessions_app.actions import announce, chats, export, housekeeping, limits, record, runtime, turns, workspaces
from sessions_app.actions.runner import run_claimed
from sessions_app.live.rows import Row
from sessions_app.management.base import OdaCommand, WrongCall, find_chat, find_user
from sessions_app.models import Account, Mode, Session, Step, Turn
from sessions_app.threads import in_database

PRINTABLE = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], "�")


class Command(OdaCommand):
    help = "Runs one turn, printing its steps. Nothing can ask for approval."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("prompt")
        place = parser.add_mutually_exclusive_group()
        place.add_argument("--workspace", metavar="DIR", help="Start a chat in this folder (default: the current one).")
        place.add_argument("--chat", metavar="ID", help="Go on in this chat.")
        parser.add_argument("--mode", choices=Mode.values)
        parser.add_argument("--user", metavar="NAME")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        self.progress = self.stderr if options["json"] else self.stdout
        self.stderr.style_func = None
        try:
            limits.check_message(options["prompt"], ())
            housekeeping.close_lapsed()
            turn = _open_turn(options)
        except Refusal as refusal:
            raise WrongCall(str(refusal)) from refusal
        asyncio.run(self._run(turn))
        outcome = export.turn_as_json(Turn.objects.get(pk=turn.pk))
        if options["json"]:
            self.stdout.write(json.dumps(outcome))
        else:
            self._summarise(outcome)
        if outcome["state"] != Turn.State.COMPLETED:
            raise CommandError(outcome["error"] or "The turn was stopped.")

    async def _run(self, turn: Turn) -> None:
        async def stop() -> None:
            await in_database(turns.stop, turn.session)

        loop = asyncio.get_running_loop()
        runtime.attach(loop)
        for interruption in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(interruption, lambda: runtime.spawn(stop))
        running, printed = asyncio.create_task(run_claimed(turn.pk)), set[int]()
        async with announce.listening(announce.pages_of(turn.session_id)) as inbox:
            running.add_done_callback(lambda task: inbox.put({"type": "wake"}))
            while not running.done():
                if "draft" not in await inbox.take():
                    await in_database(self._print_steps, turn, printed)
                    await asyncio.wait([running], timeout=0.05)
        await in_database(self._print_steps, turn, printed)
        await runtime.shut_down()
        runtime.attach(None)
        running.result()

    def _print_steps(self, turn: Turn, printed: set[int]) -> None:
        ended = turn.steps.exclude(state=Step.State.RUNNING).exclude(tool=Step.THINK).exclude(pk__in=printed)
        for step in ended.order_by("pk"):
            printed.add(step.pk)
            row = Row(step, turn.session)
            counts = f"+{step.card['added']} -{step.card['removed']}" if row.has_counts else ""
            words = filter(None, [row.verb, row.title, counts, row.problem, row.state_words and f"({row.state_words})"])
            self._say(("    " if step.parent_id else "  ") + " ".join(words))

    def _summarise(self, outcome: dict[str, Any]) -> None:
        changes = outcome["changes"]
        self._say(f"\n{outcome['answer']}\n")
        if changes["total_files"]:
            self._say(f"Edited {changes['total_files']} files  +{changes['added']} -{changes['removed']}")
        for file in changes["files"]:
            counts = file["kind"] if file["added"] is None else f"+{file['added']} -{file['removed']}"
            self._say(f"  {file['path']}  {counts}")
        if "problem" in changes:
            self._say(changes["problem"])
        self._say(f"Chat {outcome['chat']}, turn {outcome['turn']}")

    def _say(self, text: str) -> None:
        # A model's text must not be able to drive the terminal.
        self.progress.write(storable(text).translate(PRINTABLE) + "\n")
        self.progress.flush()


@transaction.atomic
def _open_turn(options: dict[str, Any]) -> Turn:
    chat = _chat(options)
    if options["mode"]:
        chats.set_mode(chat, options["mode"])
    with record.locked(chat):
        turns.require_idle(chat, "starting another")
        version = chat.current_version()
        version.reads.all().delete()
        return turns.open_turn(chat, version, record.message(options["prompt"]), here=True)


def _chat(options: dict[str, Any]) -> Session:
    if options["chat"]:
        chat = find_chat(options["chat"])
        if chat.parent_id or (options["user"] and chat.owner != find_user(options["user"])):
            raise WrongCall(f'There is no chat "{chat.pk}" that this user can write in.')
        return chat
    account = Account.of(find_user(options["user"]))
    folder = options["workspace"] or "."
    granted = account.user.workspaces.filter(path=os.path.abspath(folder)).first()
    workspace = granted or workspaces.add(account, folder)
    return chats.create(account.user, workspace, model_key="" if settings.ODA_MODEL else account.last_model)
