"""All that a runner writes goes through here, so that none of it lands once the lease is lost."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from sessions_app import record, runtime
from sessions_app.agents.protocol import Stopped
from sessions_app.executors import in_database
from sessions_app.models import Entry, Step, Turn
from sessions_app.models.payloads import Draft
from sessions_app.models.usage import Usage
from sessions_app.record import announce
from sessions_app.runner import leases, limits

T = TypeVar("T")
SAVE_EVERY_SECONDS = 0.2
# Open pages get a draft by announcement. Its row is only for a reload or a crash.
SAVE_DRAFT_EVERY_SECONDS = 1
# Each announcement carries the whole draft, so a long one is announced less often.
DRAFT_CHARACTERS_A_SECOND = 2_000_000


class TurnWriter:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.last_shown_seq = turn.seq
        self.reasoning_step: Step | None = None
        self._own_row = leases.held(turn)
        self._unbilled = Usage()
        self._reply = 1
        self._drafts = 0
        self._draft_saved = 0.0
        self._outputs: dict[Step, str] = {}
        self._in_order = asyncio.Lock()
        self._unsaved = asyncio.Event()
        self._unannounced = asyncio.Event()

    async def write(self, change: Callable[[], T], **turn_fields: Any) -> T:
        """Runs `change` in one transaction with a new revision of the turn, which a lost lease rolls back."""
        async with self._in_order:
            return await self._write_and_bill(change, turn_fields)

    async def _write_and_bill(self, change: Callable[[], T], turn_fields: dict[str, Any]) -> T:
        used = self._unbilled
        self._unbilled = Usage()
        outcome = await in_database(self._write, change, turn_fields, used)
        # Not `announce.progress`, which would interrupt the database's thread to wake the loop.
        runtime.start(announce.send(announce.pages_of(self.turn.session_id), announce.WAKE))
        return outcome

    def _write(self, change: Callable[[], T], turn_fields: dict[str, Any], used: Usage) -> T:
        turn = self.turn
        with record.locked(turn.session):
            turn.revision += 1
            outcome = change()
            limits.count_usage(turn.session.owner.account, used)
            if not self._own_row.update(revision=turn.revision, usage=turn.usage, **turn_fields):
                raise Stopped
            return outcome

    def append(self, entries: Sequence[Entry]) -> None:
        """Adds entries to the turn. Call it inside `write`."""
        record.append(self.turn.session, self.turn.version_id, entries, self.turn)
        for entry in entries:
            if entry.shown:
                self.last_shown_seq = entry.seq

    def count(self, used: Usage) -> None:
        """Adds to the turn's usage, which the next write saves."""
        self.turn.usage = replace(self.turn.usage + used, context=used.context, window=used.window)
        self._unbilled += used

    def save_step(self, step: Step, *fields: str) -> None:
        """Saves a new step, or these fields of an old one. Call it inside `write`."""
        step.revision = self.turn.revision
        if step.pk is None:
            step.save()
        else:
            values = {name: getattr(step, name) for name in (*fields, "revision")}
            Step.objects.filter(pk=step.pk).update(**values)

    def show(self, draft: Draft) -> None:
        self._drafts += 1
        self.turn.draft = replace(draft, reply=self._reply, number=self._drafts)
        self._unsaved.set()
        self._unannounced.set()

    def end_reply(self) -> int:
        """Clears the draft, and returns the number of the reply that it was."""
        self._reply += 1
        self.show(Draft())
        self._unsaved.clear()
        self._unannounced.clear()
        return self._reply - 1

    def emit(self, step: Step, output: str) -> None:
        self._outputs[step] = output
        self._unsaved.set()

    async def keep_announcing(self) -> None:
        while await self._unannounced.wait():
            self._unannounced.clear()
            if self.turn.draft.reasoning and self.reasoning_step is None:
                await self.save_progress()
            draft = self.turn.draft
            message = {"type": "draft", "turn": self.turn.pk, "draft": draft.stored()}
            await announce.send(announce.pages_of(self.turn.session_id), message)
            await asyncio.sleep((len(draft.text) + len(draft.reasoning)) / DRAFT_CHARACTERS_A_SECOND)

    async def keep_saving(self) -> None:
        while await self._unsaved.wait():
            await asyncio.sleep(SAVE_EVERY_SECONDS)
            if self._outputs:
                await self.save_progress()
            elif self._unsaved.is_set() and time.monotonic() - self._draft_saved > SAVE_DRAFT_EVERY_SECONDS:
                await self._save_draft()

    async def _save_draft(self) -> None:
        async with self._in_order:
            if not self._outputs:
                self._unsaved.clear()
            self._draft_saved = time.monotonic()
            self.turn.revision += 1
            await in_database(self._own_row.update, draft=self.turn.draft, revision=self.turn.revision)

    async def save_progress(self) -> None:
        async with self._in_order:
            self._unsaved.clear()
            outputs = self._outputs
            self._outputs = {}
            draft = self.turn.draft
            await self._write_and_bill(lambda: self._save_rows(outputs, draft), {"draft": draft})

    def _save_rows(self, outputs: dict[Step, str], draft: Draft) -> None:
        for step, output in outputs.items():
            Step.objects.filter(pk=step.pk, state=Step.State.RUNNING).update(result=output, revision=self.turn.revision)
        if draft.reasoning and self.reasoning_step is None:
            self.reasoning_step = Step(turn=self.turn, tool=Step.THINK, after_seq=self.last_shown_seq)
            self.save_step(self.reasoning_step)
