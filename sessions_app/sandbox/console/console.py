"""Oda's side of the console: it starts the program there, and says what the person must see meanwhile."""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress

from django.db import connection

from sessions_app import start_environment
from sessions_app.executors import uninterrupted
from sessions_app.sandbox.console import leader
from sessions_app.sandbox.console.keyboard import CHUNK_BYTES
from sessions_app.sandbox.console.relay import Relay
from sessions_app.sandbox.console.wiring import Wiring
from sessions_app.sandbox.process import Command, Process

# The program owns the screen, so a line of Oda's covers the top row and leaves the cursor where it was.
ON_TOP_ROW = "\x1b7\x1b[H\x1b[0m\x1b[2K\x1b[7m\x1b[?7l{}\x1b[?7h\x1b[0m\x1b8"
NOTIFICATION = "\x1b]9;{}\x1b\\\a"


class Console:
    def __init__(self, output: int, *, keeps_output: bool) -> None:
        """Splits the process in two, and returns only in the new one. Any other thread must be about to end."""
        for thread in threading.enumerate():
            if thread is not threading.current_thread() and not thread.daemon:
                thread.join()
        self._wiring = wiring = Wiring(output)
        self._relay = os.getpid()
        connection.close()
        getattr(connection, "close_pool", lambda: None)()
        sys.stdout.flush()
        if oda := os.fork():
            wiring.to_relay.close()
            wiring.close_programs_ends()
            os._exit(Relay(wiring, oda, copies_output_to_oda=keeps_output).run())
        wiring.close_relays_ends()

    @property
    def is_watched(self) -> bool:
        """Whether any of Oda's streams is a terminal, so that a person is likely there."""
        return self._wiring.screen is not None

    @property
    def is_gone(self) -> bool:
        """Whether the relay was killed."""
        return os.getppid() != self._relay

    @property
    def variables(self) -> dict[str, str]:
        return {"TERM": start_environment.value_of("TERM") or "dumb"}

    def led(self, words: Sequence[str]) -> list[str]:
        """Returns the command line to prepare for these words."""
        descriptors = ",".join(map(str, self._wiring.for_leader))
        return [sys.executable, "-I", "-S", leader.__file__, descriptors, *words]

    @asynccontextmanager
    async def running(
        self, command: Command, on_output: Callable[[bytes], object] = lambda output: None
    ) -> AsyncIterator[Process]:
        """Runs the one program that a console can have. Afterwards it is gone, and the terminal is as it was."""
        wiring = self._wiring
        os.setsid()
        wiring.to_relay.send(b".")
        wiring.to_relay.recv(1)
        reading = asyncio.create_task(self._read_until_released(on_output))
        try:
            try:
                process = await command.start(terminal=wiring.terminal, descriptors=wiring.for_leader)
            finally:
                wiring.close_programs_ends()
            try:
                yield process
            finally:
                await process.stop()
        finally:
            await uninterrupted(reading)

    async def _read_until_released(self, on_output: Callable[[bytes], object]) -> None:
        self._wiring.to_relay.setblocking(False)
        with suppress(ConnectionError):
            while output := await asyncio.get_running_loop().sock_recv(self._wiring.to_relay, CHUNK_BYTES):
                on_output(output)

    def alert(self, line: str) -> None:
        """Rings the bell and shows the line, which must hold no control character. An empty one takes it away."""
        if self._wiring.screen is not None:
            with suppress(OSError):
                os.write(self._wiring.screen, (ON_TOP_ROW + NOTIFICATION * bool(line)).format(line, line).encode())
