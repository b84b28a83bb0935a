"""Scans the folder around a turn's commands, so that each change is known as a command's or as someone else's.

The scan after a command runs beside the next model request. Only the next write or command waits for it.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from django.utils import timezone

from review_app import recording
from review_app.errors import Refusal
from review_app.models import ChangeSet, CommandRun
from review_app.recording import card, late_steps
from review_app.recording.snapshots import manifest
from review_app.storage.files import display, resolve
from sessions_app.agents import choices
from sessions_app.agents.protocol import Stopped, Watch
from sessions_app.executors import in_database, in_thread, uninterrupted
from sessions_app.models import Step
from sessions_app.models.command_files import CommandFiles, NamedChange
from sessions_app.models.schedule import is_scheduled_run
from sessions_app.record import family
from sessions_app.runner.turn_writer import TurnWriter
from sessions_app.sandbox.policy import recording_access

LISTED_FILES = 50
# A scan before a command keeps the person's latest edits apart from it, but the command has to wait. So it is taken
# only while it costs next to nothing: in a small folder, or after a wait that dwarfs it.
SMALL_FOLDER_FILES = 2000
FILES_FOR_EACH_IDLE_SECOND = 1500
SHORTEST_IDLE_SECONDS = 0.01


class ChangeTracker:
    def __init__(self, writer: TurnWriter) -> None:
        self._writer = writer
        self._turn = writer.turn
        self._snapshot_taken = asyncio.Event()
        self._scans: set[asyncio.Task[None]] = set()
        self._scanned_at = time.monotonic()

    async def take_start_snapshot(self) -> None:
        if self._turn.change_set:
            await in_thread(self._begin, self._turn.change_set)
        self._scanned_at = time.monotonic()
        self._snapshot_taken.set()

    async def wait_for_scans(self) -> None:
        await self._snapshot_taken.wait()
        if self._scans:
            await asyncio.wait(self._scans)

    async def finish(self) -> None:
        """A turn that is stopped still learns what its last command did."""
        if self._scans:
            await uninterrupted(asyncio.wait(self._scans))

    @asynccontextmanager
    async def command(self, step: Step, watch: Watch | None = None) -> AsyncIterator[None]:
        await self.wait_for_scans()
        run = await in_thread(self._before_command, step, time.monotonic() - self._scanned_at, watch)
        try:
            yield
        finally:
            if run:
                run.ended = timezone.now()
                edited: Sequence[str] = ()
                if watch:
                    run.ended = watch.until or run.ended
                    edited = watch.edited
                scan = asyncio.create_task(self._after_command(step, run, edited))
                self._scans.add(scan)
                scan.add_done_callback(self._scans.discard)

    def _begin(self, change_set: ChangeSet) -> None:
        chat = self._turn.session
        outside_git = chat.workspace is not None and chat.workspace.records_commands
        # Outside git a scheduled run has no worktree, and nobody saw what its commands did.
        outside_git = outside_git or is_scheduled_run(self._turn)
        # Another agent writes by itself, so only a snapshot can tell what it changed.
        outside_git = outside_git or choices.require(chat.model_key).is_agent
        recording.begin(change_set, recording_access(chat), outside_git=outside_git)

    def _watched_change_set(self) -> ChangeSet | None:
        """A helper's commands count towards the latest turn of the chat that it works for."""
        if self._turn.change_set:
            return ChangeSet.objects.get(pk=self._turn.change_set.pk)
        return ChangeSet.objects.filter(chat_key=family.persons_turn(self._turn).session_id).last()

    def _before_command(self, step: Step, idle_seconds: float, watch: Watch | None) -> CommandRun | None:
        change_set = self._watched_change_set()
        if change_set is None:
            return None
        if watch is None:
            self._scan_if_affordable(change_set, idle_seconds)
            return change_set.commands.create(step_key=step.pk)
        run = change_set.commands.create(step_key=step.pk, started=watch.since)
        late_steps.adopt_changes(run)
        self._scan_if_affordable(change_set, idle_seconds)
        return run

    def _scan_if_affordable(self, change_set: ChangeSet, idle_seconds: float) -> None:
        if change_set.latest_id and idle_seconds >= SHORTEST_IDLE_SECONDS:
            affordable = SMALL_FOLDER_FILES + FILES_FOR_EACH_IDLE_SECOND * idle_seconds
            if manifest.count_of(change_set.latest_id) <= affordable:
                recording.scan(change_set, recording_access(self._turn.session))

    async def _after_command(self, step: Step, run: CommandRun, edited: Sequence[str]) -> None:
        await in_database(run.save, update_fields=["ended"])
        files, relieved = await in_thread(self._scan_after, run, edited)
        self._scanned_at = time.monotonic()
        if files != step.changed_files:
            step.changed_files = files
            with suppress(Stopped):
                await self._writer.write(lambda: self._writer.save_step(step, "changed_files"))
        if relieved:
            with suppress(Stopped):
                await self._writer.write(lambda: self._list_files_again(relieved))

    def _list_files_again(self, runs: list[CommandRun]) -> None:
        for run in runs:
            step = Step.objects.filter(pk=run.step_key)
            step.update(changed_files=files_changed_by(run), revision=self._turn.revision)

    def _scan_after(self, run: CommandRun, edited: Sequence[str]) -> tuple[CommandFiles, list[CommandRun]]:
        """Also returns the runs that had been given one of the edited files."""
        change_set = self._watched_change_set()
        if change_set is None or recording.scan(change_set, recording_access(self._turn.session)) is None:
            return CommandFiles(unknown=True), []
        relieved: list[CommandRun] = []
        for name in edited:
            with suppress(Refusal):  # No file has such a name.
                relieved += late_steps.count_as_edit(run, resolve(recording_access(self._turn.session), name))
        return files_changed_by(run), relieved


def files_changed_by(run: CommandRun) -> CommandFiles:
    first = list(run.changes.order_by("-is_safety_copy", "path")[:LISTED_FILES])
    listed = [
        NamedChange(
            name=display(run.change_set.workspace, change.path),
            status=card.status_of(change.before, change.after).value,
            is_safety_copy=change.is_safety_copy,
        )
        for change in first
    ]
    total = run.changes.count() if len(first) == LISTED_FILES else len(first)
    return CommandFiles(total, listed)
