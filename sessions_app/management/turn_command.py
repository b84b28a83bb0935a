"""What the commands share that run turns in their own process, and print the steps."""

import asyncio
import json
import shlex
import signal
from typing import Any
from uuid import UUID

from django.core.management.base import CommandError

from sessions_app import runtime
from sessions_app.actions.conversation import chats
from sessions_app.executors import in_database
from sessions_app.management import terminal
from sessions_app.management.base import OdaCommand
from sessions_app.models import Entry, Step, Turn, Worktree
from sessions_app.models.payloads import NoteKind
from sessions_app.pages.rows import Row
from sessions_app.pages.viewer import Viewer
from sessions_app.record import announce, events
from sessions_app.runner.running import run_turn

REST_SECONDS = 0.05


class TurnCommand(OdaCommand):
    def run_turns(self, opened: list[Turn]) -> None:
        """Runs the turns, which must have been opened as claimed, and prints their steps."""
        asyncio.run(self._run_all(opened))

    def report(self, outcome: dict[str, Any], worktree: Worktree | None) -> None:
        """Ends the command with an error unless the turn completed."""
        self._warn_about_hooks(UUID(outcome["chat"]), outcome["turn"])
        if self.wants_json:
            self.stdout.write(json.dumps(outcome))
        else:
            self.summarise(outcome, worktree)
        if outcome["state"] != Turn.State.COMPLETED:
            raise CommandError(terminal.text(outcome["error"] or "The turn was stopped."))

    async def _run_all(self, opened: list[Turn]) -> None:
        async def stop() -> None:
            for turn, task in zip(opened, tasks, strict=True):
                if await in_database(turn.session.running_turn):
                    await in_database(chats.stop, turn.session)
                elif turn.session.worktree_id:
                    # All that can be left is an attempt's check.
                    task.cancel()

        loop = asyncio.get_running_loop()
        runtime.attach(loop)
        for interruption in (signal.SIGINT, signal.SIGTERM):
            loop.add_signal_handler(interruption, lambda: runtime.spawn(stop))
        tasks = [asyncio.create_task(run_turn(turn.pk)) for turn in opened]
        labels = [f"[{number}] " for number in range(1, len(opened) + 1)] if len(opened) > 1 else [""]
        await asyncio.gather(*map(self._follow, opened, tasks, labels))
        await runtime.shut_down()
        runtime.attach(None)
        for task in tasks:
            if not task.cancelled():
                task.result()

    async def _follow(self, turn: Turn, running: asyncio.Task[None], label: str) -> None:
        """Prints each of the turn's steps once it has ended."""
        cursor = events.Cursor(turn.seq)
        printed: set[int] = set()
        is_over = False
        async with announce.listening(announce.pages_of(turn.session_id)) as subscription:
            running.add_done_callback(lambda task: subscription.put(announce.WAKE))
            while not is_over:
                if not running.done() and "draft" in await subscription.take():
                    continue
                is_over = running.done()
                happened, cursor = await in_database(events.after, turn.version, cursor)
                for step in [event.step for event in happened if isinstance(event, events.StepChanged)]:
                    if step.turn_id == turn.pk and not step.running and step.pk not in printed:
                        printed.add(step.pk)
                        await in_database(self._print_step, step, turn, label)
                await asyncio.wait([running], timeout=REST_SECONDS)

    def _print_step(self, step: Step, turn: Turn, label: str) -> None:
        row = Row(step, Viewer.owner_of(turn.session))
        if row.is_think:
            return
        counts = f"+{row.change.added} -{row.change.removed}" if row.change else ""
        remarks = [f"({remark})" for remark in (row.state_words, step.hosts.on_row) if remark]
        problem = row.problem
        if step.tool == Step.HOOK and row.went_wrong:
            problem = row.cause or row.ending
        words = filter(None, [row.verb, row.title, counts, problem, *remarks])
        self.say(("    " if step.parent_id else "  ") + label + " ".join(words))

    def summarise(self, outcome: dict[str, Any], worktree: Worktree | None) -> None:
        self.stdout.write(f"\n{terminal.text(outcome['answer'])}\n\n")
        self.say(*terminal.card(outcome["changes"]))
        if worktree:
            self._say_about_set_up(UUID(outcome["chat"]), outcome["turn"])
            self.say(f"On the branch {worktree.branch}. To bring it into your folder: oda apply {outcome['chat']}")
        self.say(f"Chat {outcome['chat']}, turn {outcome['turn']}")

    def _warn_about_hooks(self, chat_id: UUID, turn_number: int) -> None:
        for note in _shown_notes(chat_id, turn_number):
            if note.as_note.kind == NoteKind.HOOK_NOTICE:
                self.warn(note.text)
            if note.as_note.waiting_hooks:
                self.warn(f"To trust them: oda workspace {shlex.quote(str(note.session.workspace))} --trust-hooks")

    def _say_about_set_up(self, chat_id: UUID, turn_number: int) -> None:
        for note in _shown_notes(chat_id, turn_number):
            if note.as_note.kind in (NoteKind.WORKTREE, NoteKind.SET_UP):
                self.say(note.text)
            if command := note.as_note.command:
                folder = shlex.quote(str(note.session.workspace))
                self.say(f"To run it in each worktree: oda workspace {folder} --setup {shlex.quote(command)}")


def _shown_notes(chat_id: UUID, turn_number: int) -> list[Entry]:
    notes = Entry.objects.filter(session=chat_id, turn__number=turn_number, type=Entry.Type.NOTE, shown=True)
    return list(notes.order_by("seq"))
