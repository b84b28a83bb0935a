"""One server's connection. It lives in a task of its own, because the SDK cancels the task that holds a broken one."""

import asyncio
import logging
import os
import tempfile
from typing import Any, TextIO

import anyio
from mcp import Client, types

from review_app.access import Access
from review_app.errors import Refusal
from sessions_app.models import Account, McpServer
from sessions_app.tools.mcp.transports import over_http, over_stdio

CONNECT_SECONDS, CALL_SECONDS = 15, 600
LOGGED_BYTES = 2000

log = logging.getLogger(__name__)


class Connection:
    def __init__(self, server: McpServer, access: Access | None, account: Account) -> None:
        self.server = server
        self.tools: list[types.Tool] = []
        self.problem = ""
        self._client: Client | None = None
        self._settled = asyncio.Event()
        # The SDK cleans up after this kind of cancellation, and not always after asyncio's.
        self._scope = anyio.CancelScope()
        self._task = asyncio.create_task(self._hold(access, account))

    async def opened(self) -> None:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await self._settled.wait()
        except TimeoutError:
            self.problem = f"it did not answer within {CONNECT_SECONDS} seconds"
            self._scope.cancel()

    async def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        if self._client is None:
            raise Refusal(f'The MCP server "{self.server.name}" has stopped. Its tools return with the next turn.')
        try:
            return await self._client.call_tool(tool, arguments, read_timeout_seconds=CALL_SECONDS)
        except Exception as error:
            raise Refusal(f'The MCP server "{self.server.name}" failed: {_reason(error)}') from error

    async def close(self) -> None:
        self._scope.cancel()
        await self._task

    async def _hold(self, access: Access | None, account: Account) -> None:
        with tempfile.TemporaryFile("w+") as errors, self._scope:
            server = self.server
            transport = over_http(server) if server.is_http else over_stdio(server, access, account, errors)
            try:
                async with Client(transport) as client:
                    self.tools = await _list_tools(client)
                    self._client = client
                    self._settled.set()
                    await anyio.sleep_forever()
            except Exception as error:
                self.problem = self.problem or _reason(error)
                # What the server printed may hold its secrets, so it goes to the log and not to the chat.
                log.warning("MCP server %s: %s %s", server.name, self.problem, _last_words(errors))
            finally:
                self._client = None
                self._settled.set()


async def _list_tools(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


def _reason(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _reason(error.exceptions[0])
    return str(error) or type(error).__name__


def _last_words(errors: TextIO) -> str:
    start = max(os.fstat(errors.fileno()).st_size - LOGGED_BYTES, 0)
    return os.pread(errors.fileno(), LOGGED_BYTES, start).decode(errors="replace").strip()
