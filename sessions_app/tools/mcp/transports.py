"""The ways to reach an MCP server: a command's standard streams, Streamable HTTP, and the older HTTP with SSE."""

import os
import shlex
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import httpx2
from mcp import Client, MCPError
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from review_app.access import Access
from review_app.errors import Refusal
from sessions_app.executors import in_thread
from sessions_app.sandbox import argv_for
from sessions_app.tools.mcp import configuration, oauth
from sessions_app.tools.mcp.error_output import ErrorOutput
from sessions_app.tools.mcp.launch import Launch

# The protocol's own rule: an address that answers a first request with one of these may speak the older transport.
MAY_BE_OLDER = (400, 404, 405)
LOOPBACK = ("localhost", "127.0.0.1", "::1")


@asynccontextmanager
async def connect(launch: Launch, secrets: dict[str, str], last_words: ErrorOutput) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        if launch.access:
            command = await in_thread(_sandboxed, launch.server.target, launch.access, secrets)
            client = await stack.enter_async_context(_client(stdio_client(command, last_words.file), last_words))
        else:
            client = await _over_http(stack, launch, secrets, last_words)
        yield client


def _client(transport: Any, last_words: ErrorOutput, mode: str = "auto") -> Client:
    # A result that does not fit its schema comes from a call that has had its effect, and so is no failure.
    return Client(
        transport, mode=mode, message_handler=last_words.note_message, validate_tool_results=False, cache=None
    )


async def _over_http(stack: AsyncExitStack, launch: Launch, headers: dict[str, str], last_words: ErrorOutput) -> Client:
    address = launch.server.target
    auth = None if configuration.has_own_key(launch.server) else oauth.auth_for(launch.server, launch.owner_id)

    def http_client(*_sdk_settings: Any, **_named_sdk_settings: Any) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=headers,
            auth=auth,
            timeout=httpx2.Timeout(30, read=None),
            event_hooks={"response": [last_words.note_response]},
            # A proxy cannot reach this computer's own addresses.
            trust_env=urlsplit(address).hostname not in LOOPBACK,
        )

    http = await stack.enter_async_context(await in_thread(http_client))
    try:
        streamable = streamable_http_client(address, http_client=http, keep_open_on_network_error=True)
        return await stack.enter_async_context(_client(streamable, last_words))
    except* MCPError:
        if last_words.http_status not in MAY_BE_OLDER:
            raise
    older = sse_client(address, httpx_client_factory=http_client)
    return await stack.enter_async_context(_client(older, last_words, mode="legacy"))


def _sandboxed(command_line: str, access: Access, secrets: dict[str, str]) -> StdioServerParameters:
    try:
        words = [os.path.expanduser(word) for word in shlex.split(command_line)]
    except ValueError:
        raise Refusal("its command has a quote that is not closed") from None
    (program, *arguments), environment = argv_for(access, words)
    environment |= secrets
    _require_program(words[0], access, environment["PATH"])
    return StdioServerParameters(command=program, args=arguments, env=environment, cwd=access.workspace)


def _require_program(name: str, access: Access, search_path: str) -> None:
    place = str(access.workspace / name) if "/" in name else name
    if not shutil.which(place, path=search_path):
        raise Refusal(f'its program "{name}" was not found. Install it, or give its whole path')
