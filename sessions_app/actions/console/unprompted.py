"""The time before an agent's first reported prompt. If its hooks do not work, that is the whole run.

It is recorded as `oda exec` would record it, but becomes a turn only once there is something to show.
"""

import asyncio
import time

from django.utils import timezone

from review_app import recording
from review_app.models import HIDDEN_PARTS
from sessions_app import record
from sessions_app.actions.console.followed_turn import end_program_if_stopped
from sessions_app.actions.console.run import Run
from sessions_app.agents.protocol import Recorder, Stopped
from sessions_app.executors import in_database, in_thread, uninterrupted
from sessions_app.models import Turn
from sessions_app.models.payloads import NoteKind
from sessions_app.runner.running import run_turn
from sessions_app.sandbox.policy import chat_access, recording_access
from sessions_app.tools.base import Result
from sessions_app.tools.shell.command_card import result_of

CHECK_SECONDS = 2
# So that a large folder does not keep a core busy.
REST_FOR_WORK = 20


class Unprompted:
    def __init__(self, run: Run, name: str) -> None:
        """Takes the start snapshot, so call it on a thread."""
        chat = run.chat
        self._run = run
        self._name = name
        self._change_set = recording.open_change_set(chat.owner_id, chat.pk, chat_access(chat))
        recording.begin(self._change_set, recording_access(chat), outside_git=True)
        # Until there is a turn, it counts as running only during a scan. Nobody would end it if Oda were killed.
        command = self._change_set.commands.create(step_key=0, scanned=True)
        self._command = self._change_set.commands.filter(pk=command.pk)
        self._task: asyncio.Task[None] | None = None
        self._is_over = asyncio.Event()
        self._was_prompted = False
        self._one_check = asyncio.Lock()
        self._next_check = time.monotonic() + CHECK_SECONDS
        self.cause = f"{name}'s hooks reported no prompt."

    async def check(self) -> None:
        """Shows the turn once something has changed. It scans only now and then."""
        if time.monotonic() > self._next_check:
            began = time.monotonic()
            await self._show_if_changed()
            self._next_check = time.monotonic() + max(CHECK_SECONDS, REST_FOR_WORK * (time.monotonic() - began))

    async def show(self) -> None:
        turn = await in_database(self._run.open_turn, lambda: [self._run.as_message()], self._change_set)
        self._task = asyncio.create_task(run_turn(turn.pk, lambda assignment, recorder: self._drive(turn, recorder)))

    async def close(self, *, was_prompted: bool) -> None:
        self._was_prompted = was_prompted
        await self._show_if_changed()
        self._is_over.set()
        if self._task:
            await self._task
        else:
            await in_database(self._change_set.delete)

    async def _show_if_changed(self) -> None:
        async with self._one_check:
            if self._task is None and not self._is_over.is_set() and await in_thread(self._has_changed):
                await self.show()

    def _has_changed(self) -> bool:
        self._command.update(scanned=False)
        seen = recording.scan(self._change_set, recording_access(self._run.chat))
        self._command.update(scanned=True)
        return seen is None or any(change.git_part not in HIDDEN_PARTS for change in seen)

    async def _drive(self, turn: Turn, recorder: Recorder) -> None:
        step = await self._run.begin_step(turn, recorder)
        await in_database(self._command.update, step_key=step.step.pk, scanned=False)
        try:
            await self._is_over.wait()
        finally:
            await uninterrupted(end_program_if_stopped(self._run, turn))
            await uninterrupted(in_database(self._command.update, ended=timezone.now()))
        if self._was_prompted:
            await in_database(self._command.delete)
            await step.settle(Result("It goes on in the next turn."))
            note = f"This changed before the first prompt. That may have been {self._name} or you."
        elif self._run.is_ended_by_oda or self._run.exit_code is None:
            raise Stopped
        else:
            await step.settle(result_of(self._run.exit_code, ""))
            note = f"{self.cause} The whole run is recorded as one turn, as oda exec would record it."
            self._run.remarks.append(note)
        await recorder.record([record.note(NoteKind.CONSOLE, note, shown=True)])
