"""The tools of MCP servers. A server that fails costs its tools, never the turn."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module

from sessions_app.executors import in_database, in_thread
from sessions_app.models import McpServer, Session
from sessions_app.tools.mcp.toolset import Toolset


async def load_sdk() -> None:
    """The SDK takes a second to import, which the event loop cannot spare and pages must not pay."""
    await in_thread(import_module, "sessions_app.tools.mcp.tools")


@asynccontextmanager
async def offered(chat: Session) -> AsyncIterator[Toolset]:
    """What the enabled servers offer one turn. They go on running after it, for the chat's next."""
    servers = await in_database(lambda: list(McpServer.objects.filter(enabled=True).order_by("name")))
    if not servers:
        yield Toolset()
        return
    await load_sdk()
    from sessions_app.tools.mcp.chat_servers import ChatServers
    from sessions_app.tools.mcp.tools import toolset_of

    chat_servers = ChatServers(chat)
    try:
        yield toolset_of(chat_servers, await chat_servers.ready_for_turn(servers))
    finally:
        await chat_servers.release()
