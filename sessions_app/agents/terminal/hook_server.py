"""Takes the hooks' calls, in the chat's network. Only a prompt's hook waits for anything."""

import asyncio
import json
import logging
import secrets
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone

from sessions_app.agents.terminal.dialect import WAKING_WORDS, Dialect
from sessions_app.agents.terminal.events import Event, Misunderstood, Prompted
from sessions_app.executors import in_thread

logger = logging.getLogger(__name__)
PAYLOAD_BYTES = 64_000_000


@dataclass(frozen=True)
class Heard:
    event: Event
    at: datetime = field(default_factory=timezone.now)
    reply: asyncio.Future[str] = field(default_factory=asyncio.Future)

    def answer(self, words: str = "") -> None:
        """Lets a prompt go on, with these words for the agent. Only the first answer counts."""
        if not self.reply.done():
            self.reply.set_result(words)


class HookServer:
    def __init__(self, dialect: Dialect, listener: socket.socket) -> None:
        self.heard: asyncio.Queue[Heard | None] = asyncio.Queue()
        self.has_heard = False
        self.has_misunderstood = False
        self._dialect = dialect
        self._listener = listener
        self._secret = secrets.token_hex()
        self._in_order = asyncio.Lock()
        self._waiter: asyncio.Future[str] | None = None
        self.address = f"{listener.getsockname()[1]}:{self._secret}"

    async def __aenter__(self) -> "HookServer":
        self._server = await asyncio.start_server(self._serve, sock=self._listener, limit=PAYLOAD_BYTES)
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._release_waiter("")
        self._server.close()

    def wake(self) -> bool:
        """Returns whether a hook was waiting for that."""
        return self._release_waiter(WAKING_WORDS)

    async def catch_up(self) -> None:
        await self._take(self._dialect.catch_up)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError, asyncio.CancelledError):
            secret, _, kind = (await reader.readline()).strip().partition(b" ")
            if secrets.compare_digest(secret, self._secret.encode()):
                answer = await (self._wait(reader) if kind == b"wait" else self._answer(reader))
                writer.write(answer.encode(errors="replace"))
                await writer.drain()

    async def _answer(self, reader: asyncio.StreamReader) -> str:
        self.has_heard = True
        try:
            payload = (await reader.readuntil(b"\0"))[:-1]
        except asyncio.LimitOverrunError:
            self._note_misunderstanding()
            return ""
        for heard in await self._take(lambda: self._dialect.read(json.loads(payload.decode(errors="replace")))):
            if isinstance(heard.event, Prompted) and (words := await heard.reply):
                return self._dialect.reply_to_prompt(words)
        return ""

    async def _take(self, read: Callable[[], list[Event]]) -> list[Heard]:
        at = timezone.now()
        async with self._in_order:
            try:
                taken = [Heard(event, at) for event in await in_thread(read)]
            except Exception:
                logger.exception("a hook of %s was not understood", self._dialect.name)
                self._note_misunderstanding()
                return []
            for heard in taken:
                self.heard.put_nowait(heard)
        return taken

    def _note_misunderstanding(self) -> None:
        self.has_misunderstood = True
        self.heard.put_nowait(Heard(Misunderstood()))

    async def _wait(self, reader: asyncio.StreamReader) -> str:
        await reader.readuntil(b"\0")
        self._release_waiter("")
        waiter = self._waiter = asyncio.Future()
        hung_up = asyncio.create_task(reader.read(1))
        hung_up.add_done_callback(lambda task: waiter.cancel())
        try:
            return await waiter
        finally:
            hung_up.cancel()

    def _release_waiter(self, words: str) -> bool:
        if self._waiter is None or self._waiter.done():
            return False
        self._waiter.set_result(words)
        return True
