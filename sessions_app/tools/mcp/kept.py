"""A chat's servers outlive its turns, so that a browser server keeps its page. They stop when the chat is idle."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from uuid import UUID

from review_app.errors import Refusal
from sessions_app import runtime
from sessions_app.executors import in_database, uninterrupted
from sessions_app.models import McpServer, Session
from sessions_app.tools.mcp.connection import Connection
from sessions_app.tools.mcp.launch import Launch

IDLE_SECONDS = 15 * 60
MOST_IDLE_CHATS = 20
# Settings and modes are rows, which another process may change.
CHECK_SECONDS = 5

_by_chat: dict[UUID, "ChatServers"] = {}


@asynccontextmanager
async def servers_of(chat: Session) -> AsyncIterator["ChatServers"]:
    if chat.pk not in _by_chat:
        _by_chat[chat.pk] = ChatServers(chat.pk)
    chat_servers = _by_chat[chat.pk]
    chat_servers.idle_since = None
    try:
        yield chat_servers
    finally:
        chat_servers.idle_since = time.monotonic()
        # A helper has only the one turn.
        if chat.parent_id or not chat_servers.is_kept():
            await uninterrupted(chat_servers.stop())


class ChatServers:
    def __init__(self, chat_id: UUID) -> None:
        self.idle_since: float | None = None
        """None while a turn uses them."""
        self._chat_id = chat_id
        self._connections: dict[int, Connection] = {}
        self._replacing: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        runtime.start(self._watch())

    async def ready_for_turn(self, servers: Sequence[McpServer], chat: Session) -> list[Connection]:
        """Lists their tools afresh. One that has stopped, or failed last time, is started again."""
        return await asyncio.gather(*(self._ready(server, chat, list_again=True) for server in servers))

    async def ready_for_call(self, server: McpServer, chat: Session) -> Connection:
        return await self._ready(server, chat, list_again=False)

    async def stop(self) -> None:
        if self.is_kept():
            del _by_chat[self._chat_id]
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    async def _ready(self, server: McpServer, chat: Session, *, list_again: bool) -> Connection:
        async with self._replacing[server.pk]:
            launch = await in_database(Launch.for_chat, server, chat)
            if connection := self._connections.get(server.pk):
                await connection.opened()
                if connection.launch == launch and (not list_again or await connection.lists_again()):
                    return connection
                # The old one goes first, since it may hold a port or a lock that the new one needs.
                await connection.close()
            connection = Connection(launch)
            self._connections[server.pk] = connection
            await connection.opened()
            return connection

    async def _watch(self) -> None:
        try:
            while self.is_kept() and not self._has_idled_enough():
                await asyncio.sleep(CHECK_SECONDS)
                await self._stop_outdated()
        finally:
            await uninterrupted(self.stop())

    def is_kept(self) -> bool:
        return _by_chat.get(self._chat_id) is self

    def _has_idled_enough(self) -> bool:
        if self.idle_since is None:
            return False
        used_since = [other for other in _by_chat.values() if (other.idle_since or 0) > self.idle_since]
        return time.monotonic() - self.idle_since > IDLE_SECONDS or len(used_since) >= MOST_IDLE_CHATS

    async def _stop_outdated(self) -> None:
        """Such as one that was deleted, or that started under a wider mode. A turn sees to that by itself."""
        if self.idle_since is None:
            return
        running = [connection for connection in self._connections.values() if connection.is_open]
        for connection in running:
            is_current = await in_database(self._is_current, connection.launch)
            if not is_current and self.idle_since is not None:
                await connection.close()

    def _is_current(self, launch: Launch) -> bool:
        with suppress(Session.DoesNotExist, McpServer.DoesNotExist, Refusal):
            chat = Session.objects.get(pk=self._chat_id, owner__is_active=True)
            server = McpServer.objects.get(pk=launch.server.pk, enabled=True)
            return Launch.for_chat(server, chat) == launch
        return False
