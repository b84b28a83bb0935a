"""The servers that one turn uses. They go back to the pool after it, so that a browser server keeps its page."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence

from sessions_app.executors import in_database, uninterrupted
from sessions_app.models import McpServer, Session
from sessions_app.sandbox import pool
from sessions_app.tools.mcp.connection import Connection
from sessions_app.tools.mcp.launch import Launch


class ChatServers:
    def __init__(self, chat: Session) -> None:
        self._chat = chat
        self._connections: dict[str, Connection] = {}
        self._replacing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def ready_for_turn(self, servers: Sequence[McpServer]) -> list[Connection]:
        """Lists their tools afresh. One that has stopped, or failed last time, is started again."""
        # Unlike `gather`, a group leaves none of them starting when another is refused.
        async with asyncio.TaskGroup() as group:
            starts = [group.create_task(self.ready(server, list_again=True)) for server in servers]
        return [start.result() for start in starts]

    async def ready(self, server: McpServer, *, list_again: bool = False) -> Connection:
        """Returns the server's connection, which is made anew if the chat's mode or the server's settings changed."""
        name = str(server.pk)
        async with self._replacing[name]:
            launch = await in_database(Launch.for_chat, server, self._chat)
            if connection := self._connections.get(name) or await pool.take(self._chat.pk, Connection, name):
                self._connections[name] = connection
                await connection.opened()
                if connection.launch == launch and (not list_again or await connection.lists_again()):
                    return connection
                # The old one goes first, since it may hold a port or a lock that the new one needs.
                await connection.stop()
            connection = Connection(launch)
            self._connections[name] = connection
            await connection.opened()
            return connection

    async def release(self) -> None:
        """Puts them into the pool. A helper chat has only the one turn, so its servers are stopped."""
        if self._chat.parent_id:
            await uninterrupted(asyncio.gather(*(connection.stop() for connection in self._connections.values())))
            return
        for name, connection in self._connections.items():
            pool.put(self._chat.pk, connection, name)
