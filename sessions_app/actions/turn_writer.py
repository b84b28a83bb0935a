"""All that a runner writes goes through here, so that none of it lands once the lease is lost."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

from sessions_app.actions import announce, leases, record
from sessions_app.agent.draft import Draft
from sessions_app.models import Step, Turn
from sessions_app.threads import in_database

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
        self.think: Step | None = None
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
            return await in_database(self._write, change, turn_fields)

    def _write(self, change: Callable[[], T], turn_fields: dict[str, Any]) -> T:
        turn = self.turn
        with record.locked(turn.session):
            turn.revision += 1
            outcome = change()
            if not leases.held(turn).update(revision=turn.revision, usage=turn.usage, **turn_fields):
                raise leases.Stopped
            announce.progress(turn.session)
            return outcome

    def save_step(self, step: Step, *fields: str) -> None:
        """Inside `write`."""
        step.revision = self.turn.revision
        step.save(update_fields=[*fields, "revision"] if step.pk else None)

    def show(self, draft: Draft) -> None:
        self._drafts += 1
        self.turn.draft = asdict(draft) | {"reply": self._reply, "number": self._drafts}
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
            if self.turn.draft["reasoning"] and self.think is None:
                await self.save_progress()
            draft = self.turn.draft
            message = {"type": "draft", "turn": self.turn.pk, "draft": draft}
            await announce.send(announce.pages_of(self.turn.session_id), message)
            await asyncio.sleep((len(draft["text"]) + len(draft["reasoning"])) / DRAFT_CHARACTERS_A_SECOND)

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
            self._draft_saved, self.turn.revision = time.monotonic(), self.turn.revision + 1
            await in_database(leases.held(self.turn).update, draft=self.turn.draft, revision=self.turn.revision)

    async def save_progress(self) -> None:
        async with self._in_order:
            self._unsaved.clear()
            outputs, self._outputs, draft = self._outputs, {}, self.turn.draft
            await in_database(self._write, lambda: self._save_rows(outputs, draft), {"draft": draft})

    def _save_rows(self, outputs: dict[Step, str], draft: dict[str, Any]) -> None:
        for step, output in outputs.items():
            Step.objects.filter(pk=step.pk, state=Step.State.RUNNING).update(result=output, revision=self.turn.revision)
        if draft.get("reasoning") and self.think is None:
            self.think = Step(turn=self.turn, tool=Step.THINK, after_seq=self.last_shown_seq)
            self.save_step(self.think)
