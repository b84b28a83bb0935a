"""The recorder of a running turn: it takes what the driver reports, and writes it to the record."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from django.utils import timezone

from sessions_app.agents.protocol import FirstStep, Reply
from sessions_app.executors import in_database
from sessions_app.models import Entry, Step, Turn
from sessions_app.models.payloads import Draft, Todo
from sessions_app.models.usage import Usage
from sessions_app.record import new_entry
from sessions_app.runner import limits, updates
from sessions_app.runner.approvals import Asker
from sessions_app.runner.change_tracking import ChangeTracker
from sessions_app.runner.leases import LeaseKeeper
from sessions_app.runner.stages import catalog
from sessions_app.runner.step_recorder import StepRecorder, TurnServices
from sessions_app.runner.turn_hosts import TurnHosts
from sessions_app.runner.turn_writer import TurnWriter
from sessions_app.sandbox.secrets import ChatSecrets


class TurnRecorder:
    def __init__(self, turn: Turn, lease: LeaseKeeper, run_turn: Callable[[int], Awaitable[None]]) -> None:
        self.turn = turn
        self.chat = turn.session
        self.writer = TurnWriter(turn)
        self.tracker = ChangeTracker(self.writer)
        self.secrets = ChatSecrets(self.chat)
        self.hosts = TurnHosts(self.writer)
        self.stages = catalog.for_turn(turn, self.tracker, self.hosts)
        asker = Asker(self.writer, lease)
        self._services = TurnServices(self.writer, asker, self.tracker, self.hosts, self.secrets, self.stages, run_turn)
        self._checked_revision = -1
        self._begun_with_reply: dict[int, StepRecorder] = {}

    def show(self, draft: Draft) -> None:
        self.writer.show(draft)

    def count(self, used: Usage) -> None:
        self.writer.count(used)

    async def set_todos(self, todos: list[Todo]) -> None:
        await self.writer.write(lambda: None, todos=todos)

    async def wait_until_it_may_write(self) -> None:
        await self.tracker.wait_for_scans()

    async def record(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            entry.text = await self.secrets.masked(entry.text)
        if entries:
            await self.writer.write(lambda: self.writer.append(entries))

    async def record_taken(self, take: Callable[[], list[Entry]]) -> list[Entry]:
        def take_and_append() -> list[Entry]:
            entries = take()
            self.writer.append(entries)
            return entries

        return await self.writer.write(take_and_append)

    async def record_reply(self, reply: Reply, first_step: FirstStep | None = None) -> tuple[Entry, list[Entry]]:
        answer = new_entry.answer(reply.text, self.writer.end_reply(), reply.response)

        def save() -> list[Entry]:
            self._settle_reasoning(reply.reasoning)
            answer_seq = self.chat.last_seq + 1
            calls = [new_entry.call(call, answer_seq) for call in reply.calls]
            self.writer.append([answer, *calls])
            if first_step:
                recorder = self.step(calls[0])
                recorder.begin_with_reply(first_step.card)
                self._begun_with_reply[calls[0].seq] = recorder
            return calls

        calls = await self.writer.write(save, draft=self.turn.draft)
        account = self.chat.owner.account
        if calls and account.max_tokens_a_day is not None:
            await in_database(limits.check_tokens, account)
        return answer, calls

    def step(self, call: Entry, mode: str = "") -> StepRecorder:
        if begun := self._begun_with_reply.pop(call.seq, None):
            return begun
        step = Step.for_call(self.turn, call, self.writer.last_shown_seq)
        return StepRecorder(self._services, step, mode)

    def step_without_call(self, tool: str, arguments: dict[str, Any]) -> StepRecorder:
        step = Step(turn=self.turn, after_seq=self.writer.last_shown_seq, tool=tool, own_arguments=arguments)
        return StepRecorder(self._services, step)

    async def take_updates(self) -> list[Entry]:
        # Steering and a job's end both raise the chat's revision, which the write just before has read.
        if self._checked_revision == self.chat.revision:
            return []
        self._checked_revision = self.chat.revision
        if not await in_database(updates.exist, self.chat):
            return []
        return await self.record_taken(lambda: updates.take(self.chat))

    def _settle_reasoning(self, reasoning: str) -> None:
        step = self.writer.reasoning_step
        self.writer.reasoning_step = None
        if step is None and not reasoning.strip():
            return
        step = step or Step(turn=self.turn, tool=Step.THINK, after_seq=self.writer.last_shown_seq)
        step.state = Step.State.SETTLED
        step.result = reasoning
        step.ended = timezone.now()
        self.writer.save_step(step, "state", "result", "ended")
