"""Gives each step its gate, and decides for the chat's long-lived processes: another agent, and MCP servers.

Nothing tells which of their steps has connected, so it counts as the newest that is running. Without one, a host that
is not listed gets a row of its own.
"""

import asyncio
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace

from django.utils import timezone

from sessions_app.agents.protocol import Assignment, Recorder, StepRecorder, Stopped
from sessions_app.executors import in_thread, uninterrupted
from sessions_app.models import Step
from sessions_app.models.hosts import Host
from sessions_app.runner.host_gate import MOST_NAMED, StepGate
from sessions_app.runner.stage import Stage
from sessions_app.runner.turn_writer import TurnWriter
from sessions_app.sandbox.network import chat_gate, listed
from sessions_app.sandbox.network.listed import HostList
from sessions_app.tools.base import Result

ROW_VERB = "Connect"


class TurnHosts(Stage):
    def __init__(self, writer: TurnWriter) -> None:
        super().__init__(writer.turn)
        self._writer = writer
        self._loop = asyncio.get_running_loop()
        self._gates: dict[int, StepGate] = {}
        """Of the steps that are running, oldest first."""
        self._allowed_late: list[Host] = []
        self._own_rows: dict[Host, asyncio.Task[Host | None]] = {}

    async def before_turn(self, assignment: Assignment, recorder: Recorder) -> None:
        chat_gate.of_running_turns[self.chat.pk] = self
        if self.chat.workspace and self.chat.workspace.remote_hosts is None:
            await in_thread(listed.note_remotes, self.chat.workspace)

    def gate_for(self, step: Step) -> StepGate:
        """Returns the gate of a step that has begun."""
        if step.pk not in self._gates:
            self._gates[step.pk] = StepGate(step, self._allowed_late)
        return self._gates[step.pk]

    async def after_tool(self, step: StepRecorder, result: Result) -> Result:
        gate = self._gates.pop(step.step.pk, None)
        if gate is None or gate.is_of_job:  # A job goes on using its gate, and closes it.
            return result
        await gate.close()
        refusals = gate.take_refusals()
        return replace(result, text="\n".join([result.text, *refusals])) if refusals else result

    async def stop_asking(self) -> None:
        """Takes back the open questions, when the turn's work has ended."""
        if chat_gate.of_running_turns.get(self.chat.pk) is self:
            del chat_gate.of_running_turns[self.chat.pk]
        for gate in list(self._gates.values()):
            if not gate.is_of_job:
                await gate.close()
        if waiting := [row for row in self._own_rows.values() if row.cancel()]:
            await asyncio.wait(waiting)

    def admit(self, host: Host) -> Host | None:
        if gates := list(self._gates.values()):
            return gates[-1].admit(host)
        with suppress(CancelledError, RuntimeError, Stopped):  # The turn has ended meanwhile.
            return asyncio.run_coroutine_threadsafe(self._decide_between_steps(host), self._loop).result()
        return None

    def note_reached(self, host: Host) -> None:
        if gates := list(self._gates.values()):
            gates[-1].note_reached(host)

    async def _decide_between_steps(self, host: Host) -> Host | None:
        if entry := await in_thread(HostList.of(self.chat).entry_for, host):
            return entry
        subject = host.as_listed
        is_running = chat_gate.of_running_turns.get(self.chat.pk) is self
        if subject not in self._own_rows and is_running and len(self._own_rows) < MOST_NAMED:
            self._own_rows[subject] = asyncio.create_task(self._decide_on_own_row(host))
        row = self._own_rows.get(subject)
        return await asyncio.shield(row) if row else None

    async def _decide_on_own_row(self, host: Host) -> Host | None:
        writer = self._writer
        arguments = {"description": str(host.as_listed)}
        step = Step(turn=self.turn, after_seq=writer.last_shown_seq, tool=ROW_VERB, own_arguments=arguments)
        await writer.write(lambda: writer.save_step(step))
        gate = StepGate(step, self._allowed_late)
        try:
            entry = await gate.decide(host)
        finally:
            await uninterrupted(gate.close())
        step.state = Step.State.SETTLED if entry else Step.State.REJECTED
        step.result = "\n".join(gate.take_refusals()) or "Allowed."
        step.ended = timezone.now()
        await writer.write(lambda: writer.save_step(step, "state", "result", "ended"))
        return entry
