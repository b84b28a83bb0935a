"""Prints a running turn's events: as JSON, as plain lines, or on a screen, where it also asks for approvals."""

import asyncio
import json
from contextlib import suppress
from typing import Any

from sessions_app.executors import in_database
from sessions_app.management import step_lines, terminal
from sessions_app.management.base import OdaCommand
from sessions_app.management.keyboard import Keyboard
from sessions_app.models import Step, Turn
from sessions_app.models.payloads import Draft
from sessions_app.pages.json_events import EventReader, Position
from sessions_app.pages.rows import Row
from sessions_app.pages.viewer import Viewer
from sessions_app.record import announce

REST_SECONDS = 0.05


class TurnFollower:
    def __init__(
        self, command: OdaCommand, keyboard: Keyboard | None, printing: asyncio.Lock, turn: Turn, label: str
    ) -> None:
        """`label` tells an attempt from the others, and `printing` keeps them from writing over its questions."""
        self._command = command
        self._screen = None if command.wants_events else command.screen
        self._keyboard = keyboard
        self._printing = printing
        self._turn = turn
        self._label = label
        self._reader = EventReader(turn.version, Position.before(turn))
        self._has_ended = False
        if self._screen:
            self._spinner = self._screen.progress.add_task(f"{label}Starting")

    async def follow(self, running: asyncio.Task[None]) -> None:
        is_over = False
        draft = Draft()
        async with announce.listening(announce.pages_of(self._turn.session_id)) as subscription:
            running.add_done_callback(lambda task: subscription.put(announce.WAKE))
            while not is_over:
                news = {} if running.done() else await subscription.take()
                if "draft" in news:
                    draft = Draft.read(news["draft"]["draft"])
                is_over = running.done()
                if is_over or set(news) != {"draft"}:
                    draft = await self._catch_up() or draft
                await self._update_spinner(draft)
                await asyncio.wait([running], timeout=REST_SECONDS)
        if self._screen:
            self._screen.progress.remove_task(self._spinner)

    async def _catch_up(self) -> Draft | None:
        """Prints what is new. Returns an empty draft if a reply has ended."""
        happened = [event for _, event in await in_database(self._reader.read)]
        async with self._printing:
            for event in happened:
                # The command prints the result itself, and a turn that the page has queued is not this one.
                self._has_ended = self._has_ended or event["type"] == "result"
                if not self._has_ended:
                    with suppress(BrokenPipeError):  # The turn goes on without its reader.
                        await self._show(event)
        return Draft() if any(event["type"] in ("answer", "step_started") for event in happened) else None

    async def _show(self, event: dict[str, Any]) -> None:
        if self._command.wants_events:
            self._command.stdout.write(json.dumps(event))
            self._command.stdout.flush()
        elif event["type"] == "step_ended":
            await in_database(self._print_step, event["step"])
        elif self._screen and event["type"] == "answer" and not (self._label or self._command.wants_json):
            self._screen.line("")
            self._screen.markdown(event["text"])
            self._screen.line("")
        elif self._screen and self._keyboard and event["type"] == "approval":
            from sessions_app.management.approval_dialog import ApprovalDialog

            about = (self._turn.session, event["approval"], self._label)
            dialog = await in_database(ApprovalDialog, self._screen, self._keyboard, *about)
            await dialog.run()

    def _print_step(self, step_id: int) -> None:
        row = Row(Step.objects.get(pk=step_id), Viewer.owner_of(self._turn.session))
        line = ("    " if row.step.parent_id else "  ") + self._label + step_lines.ended(row)
        if self._screen:
            self._screen.line(line, "red" if row.went_wrong else "dim")
        else:
            self._command.say(line)

    async def _update_spinner(self, draft: Draft) -> None:
        if self._screen:
            words = await in_database(step_lines.going_on, self._turn, draft)
            self._screen.progress.update(self._spinner, description=terminal.line(self._label + words))
