"""`oda exec`: any program, as one turn with one step."""

import codecs
import time
from functools import partial

from sessions_app import sandbox
from sessions_app.actions.console.run import Run
from sessions_app.agents.protocol import Assignment, Recorder, StepRecorder, Stopped
from sessions_app.executors import in_database, in_thread
from sessions_app.models import Turn
from sessions_app.runner.running import run_turn
from sessions_app.sandbox import uncopied, unproved
from sessions_app.sandbox.console.keyboard import SECOND_SCREEN_ON
from sessions_app.sandbox.network import chat_network
from sessions_app.tools.shell import open_ports
from sessions_app.tools.shell.command_card import result_of
from sessions_app.tools.truncation import Capture

NOT_KEPT = "\n[It took the whole screen from here on, which is not kept.]\n"


class Execution(Run):
    async def run(self) -> None:
        turn = await in_database(self.open_turn, lambda: [self.as_message()])
        await run_turn(turn.pk, partial(self._drive, turn))

    async def _drive(self, turn: Turn, assignment: Assignment, recorder: Recorder) -> None:
        step = await self.begin_step(turn, recorder)
        with Capture(step.result_path) as capture:
            output = Output(step, capture)
            try:
                async with step.tracking_changes():
                    seconds = await self._execute(step, output)
            finally:
                output.end()
        if self.is_ended_by_oda:
            raise Stopped
        await step.settle(result_of(self.exit_code, capture.text, seconds, capture))

    async def _execute(self, step: StepRecorder, output: "Output") -> float:
        """Returns how long the program ran."""
        access = await in_thread(uncopied.guarded, self.chat, step.access)
        async with chat_network.linked(self.chat, access, step.gate) as link:
            command = await sandbox.prepare(
                link.access,
                self.console.led(self.words),
                variables=self.console.variables,
                streams=sandbox.Streams.TERMINAL,
                or_unconfined=await in_database(unproved.may_run_unconfined, self.chat.workspace),
            )
            started = time.monotonic()
            async with (
                self.running(command, access, output.add) as process,
                open_ports.recorded(self.chat, link, process, step.step.pk),
            ):
                self.exit_code = await process.wait()
        return round(time.monotonic() - started, 2)


class Output:
    """Keeps what the program prints for its step, without the chat's secrets."""

    def __init__(self, step: StepRecorder, capture: Capture) -> None:
        self._step = step
        self._capture = capture
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._masking = step.secrets.stream()
        self._is_kept = True

    def add(self, printed: bytes) -> None:
        if not self._is_kept:
            return
        lines, second_screen, _ = printed.partition(SECOND_SCREEN_ON)
        self._is_kept = not second_screen
        # A secret of several lines is known by its plain line ends.
        self._capture.add(self._masking.feed(self._decoder.decode(lines).replace("\r\n", "\n")))
        self._step.emit(self._capture.text)

    def end(self) -> None:
        self._capture.add(self._masking.end() + ("" if self._is_kept else NOT_KEPT))
