"""The tools of MCP servers, for the length of one turn. A server that fails costs its tools, never the turn."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

from review_app.access import Access
from sessions_app.models import Account, McpServer
from sessions_app.threads import in_thread
from sessions_app.tools.base import Tool


@asynccontextmanager
async def connected(
    servers: Sequence[McpServer], access: Access | None, account: Account
) -> AsyncIterator[tuple[list[Tool[Any]], list[str]]]:
    """Gives the tools of the servers that answered, and a sentence about each that did not."""
    if not servers:
        yield [], []
        return
    # The SDK takes a second to import, which the event loop cannot spare.
    await in_thread(import_module, "sessions_app.tools.mcp.tools")
    from sessions_app.tools.mcp.connection import Connection
    from sessions_app.tools.mcp.tools import tools_of

    connections = [Connection(server, access, account) for server in servers]
    try:
        await asyncio.gather(*(connection.opened() for connection in connections))
        problems = [
            f'The MCP server "{connection.server.name}" is unavailable: {connection.problem}'
            for connection in connections
            if connection.problem
        ]
        yield [tool for connection in connections if not connection.problem for tool in tools_of(connection)], problems
    finally:
        await asyncio.shield(asyncio.gather(*(connection.close() for connection in connections)))
