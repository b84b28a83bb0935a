"""The two ways to reach an MCP server."""

import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TextIO

import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from review_app.access import Access
from sessions_app.models import Account, McpServer, Mode, Workspace
from sessions_app.sandbox import argv_for
from sessions_app.sandbox.policy import access_for, home_of
from sessions_app.threads import in_thread


@asynccontextmanager
async def over_http(server: McpServer) -> AsyncIterator[Any]:
    headers = await in_thread(_secrets, server)
    async with (
        httpx2.AsyncClient(headers=headers, timeout=httpx2.Timeout(30, read=None)) as client,
        streamable_http_client(server.target, http_client=client, keep_open_on_network_error=True) as streams,
    ):
        yield streams


@asynccontextmanager
async def over_stdio(server: McpServer, access: Access | None, account: Account, errors: TextIO) -> AsyncIterator[Any]:
    async with stdio_client(await in_thread(_sandboxed, server, access, account), errors) as streams:
        yield streams


def _sandboxed(server: McpServer, access: Access | None, account: Account) -> StdioServerParameters:
    access = access or _without_workspace(account)
    (program, *arguments), environment = argv_for(access, shlex.split(server.target))
    return StdioServerParameters(
        command=program, args=arguments, env=environment | _secrets(server), cwd=access.workspace
    )


def _without_workspace(account: Account) -> Access:
    folder = home_of(account) / ".tmp"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return access_for(account, Workspace(path=str(folder)), Mode.READ_ONLY)


def _secrets(server: McpServer) -> dict[str, str]:
    pairs = (line.partition("=") for line in server.secret().splitlines())
    return {name.strip(): value.strip() for name, equals, value in pairs if equals}
