"""Runs a command to its end. However that comes, nothing that it started is alive afterwards."""

import asyncio
import codecs
import contextlib
import os
import signal
import subprocess
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from sessions_app.executors import in_thread, uninterrupted
from sessions_app.sandbox.backends import Backend, backend_for, wrap

KEPT_CHARACTERS = 1_000_000
GRACE_SECONDS = 2
"""From TERM to KILL."""
CLEANUP_SECONDS = 10


@dataclass(frozen=True)
class Command:
    argv: list[str]
    environment: dict[str, str]
    cwd: Path
    backend: Backend | None = None
    """None when it runs unconfined."""

    async def stream(self, on_output: Callable[[str], object]) -> int:
        """Passes on standard output and error as they come, and returns the exit code. Cancel it to end it."""
        listener = _Listener(on_output)
        # A process that is cancelled while it starts must still be ended, so the start is never interrupted.
        starting = asyncio.ensure_future(self._start(listener))
        try:
            transport = await asyncio.shield(starting)
            await listener.exited.wait()
            # A process outside our reach, such as an ssh master, may hold the pipe open.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await listener.drained.wait()
        finally:
            await uninterrupted(_end(starting, listener))
            # A cancellation that came meanwhile must arrive here, inside the caller's timeout.
            await asyncio.sleep(0)
        if listener.failure:
            raise listener.failure
        return transport.get_returncode() or 0

    async def _start(self, listener: "_Listener") -> asyncio.SubprocessTransport:
        try:
            transport, _ = await asyncio.get_running_loop().subprocess_exec(
                lambda: listener,
                *self.argv,
                cwd=self.cwd,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise Refusal(f"The command could not start: {error.strerror}.") from error
        return transport


async def prepare(
    access: Access, argv: Sequence[str], *, cwd: Path | None = None, or_unconfined: bool = False
) -> Command:
    folder = cwd or access.workspace

    def make() -> Command:
        backend = backend_for(access, or_unconfined=or_unconfined)
        wrapped, environment = wrap(backend, access, argv, folder, GRACE_SECONDS)
        return Command(wrapped, environment, folder, backend)

    return await in_thread(make)


async def run(
    access: Access, argv: Sequence[str], *, cwd: Path | None = None, timeout: float, or_unconfined: bool = False
) -> tuple[int, str]:
    """The exit code and the end of the output. Raises a Refusal when the time is up."""
    output = ""

    def keep(text: str) -> None:
        nonlocal output
        output = (output + text)[-KEPT_CHARACTERS:]

    command = await prepare(access, argv, cwd=cwd, or_unconfined=or_unconfined)
    try:
        async with asyncio.timeout(timeout):
            return await command.stream(keep), output
    except TimeoutError:
        raise Refusal(f"{argv[0]} did not finish within {timeout:g} seconds, and was stopped.") from None


class _Listener(asyncio.SubprocessProtocol):
    """Turns the launcher's output into text, and notes when it has exited and when its pipe has closed."""

    def __init__(self, on_output: Callable[[str], object]) -> None:
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()
        self.failure: Exception | None = None
        self._on_output = on_output
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._transport = transport

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._pass_on(self._decoder.decode(data))

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._pass_on(self._decoder.decode(b"", final=True))
        self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()

    def terminate(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            if self._transport.get_returncode() is None:
                # The transport's own method polls first, and would take the exit code from under the loop's watcher.
                os.kill(self._transport.get_pid(), signal.SIGTERM)

    def close(self) -> None:
        self._on_output = lambda text: None
        self._transport.close()

    def _pass_on(self, text: str) -> None:
        try:
            if text and not self.failure:
                self._on_output(text)
        except Exception as error:
            self.failure = error
            self.terminate()


async def _end(starting: Awaitable[object], listener: _Listener) -> None:
    await starting
    listener.terminate()
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(CLEANUP_SECONDS):
            await listener.exited.wait()
    listener.close()
