"""Runs a hook's command in the chat's sandbox and network."""

import asyncio
import json
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sessions_app import sandbox
from sessions_app.executors import in_thread, uninterrupted
from sessions_app.models import Step
from sessions_app.sandbox import uncopied
from sessions_app.sandbox.network import chat_network
from sessions_app.tools.base import StepServices
from sessions_app.tools.hooks.config import Hook
from sessions_app.tools.hooks.payloads import Payload
from sessions_app.tools.shell import bash

# A hook's step is drawn and guarded as a command's. The model cannot call it.
TOOL = replace(bash.TOOL, name=Step.HOOK, verb="Hook", icon="webhook")
KEPT_BYTES = 1_000_000
# A process's input stays open, and a hook reads to its end. `head` gives it one.
WITH_INPUT = 'head -c "$1" | bash -c "$2"'


@dataclass(frozen=True)
class Ended:
    exit_code: int | None
    """None if its time ran out."""
    output: str
    errors: str
    seconds: float


class Printed(bytearray):
    """The start of what a process prints on one stream."""

    def add(self, data: bytes) -> None:
        self.extend(data[: KEPT_BYTES - len(self)])

    async def fill_from(self, stream: asyncio.StreamReader) -> None:
        while data := await stream.read(KEPT_BYTES):
            self.add(data)


async def run(step: StepServices, hook: Hook, payload: Payload, edited: Path | None, *, or_unconfined: bool) -> Ended:
    """Returns how the hook ended, with the chat's secrets masked in what it printed."""
    access = await in_thread(uncopied.guarded, step.chat, step.access)
    given = json.dumps(payload).encode() + b"\n"
    argv = ["bash", "-c", WITH_INPUT, "hook", str(len(given)), hook.command]
    variables = {"CLAUDE_PROJECT_DIR": str(access.workspace), "EDITED_FILE": str(edited or "")}
    output = Printed()
    errors = Printed()
    exit_code = None
    started = time.monotonic()
    async with chat_network.linked(step.chat, access, step.gate) as link:
        command = await sandbox.prepare(
            link.access, argv, variables=variables, streams=sandbox.Streams.PIPES, or_unconfined=or_unconfined
        )
        process = await command.start(errors.add)
        reading = asyncio.create_task(output.fill_from(process.output))
        try:
            with suppress(BrokenPipeError):
                process.write(given)
            with suppress(TimeoutError):
                async with step.gate.time_limit(hook.seconds):
                    exit_code = await process.wait()
        finally:
            await process.stop()
            await uninterrupted(reading)
    seconds = round(time.monotonic() - started, 2)
    await in_thread(step.secrets.refresh)
    texts = [await step.secrets.masked(printed.decode(errors="replace")) for printed in (output, errors)]
    return Ended(exit_code, texts[0], texts[1], seconds)
