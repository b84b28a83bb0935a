"""The MCP server through which one agent process reaches the tools that are lent to it.

It listens in the chat's network, in the process that runs the turn, and knows only its own chat.
"""

import asyncio
import secrets
import socket
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from sessions_app.agents.acp.lending import SERVER_NAME, LentCall, Tools
from sessions_app.agents.calls.schemas import schema_of

HOST = "127.0.0.1"
REQUEST_BYTES = 1_000_000
STOP_SECONDS = 1
NO_TURN = "Error: Oda's tools work only during a turn."
Run = Callable[[LentCall], Awaitable[dict[str, Any]]]
"""Gives the step's `text`, its `pictures` and whether it `settled`, or none of them between turns."""


class _WebServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves the signals to Oda."""
        yield


class LendingServer:
    """It serves from when it is made until it is stopped."""

    def __init__(self, tools: Tools, run: Run, listener: socket.socket) -> None:
        self._tools = tools
        self._run = run
        self._authorization = f"Bearer {secrets.token_urlsafe()}"
        mcp_server = Server(SERVER_NAME, version="1", on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        self._app = mcp_server.streamable_http_app(
            json_response=True, stateless_http=True, max_request_body_size=REQUEST_BYTES
        )
        config = uvicorn.Config(
            self._with_token, interface="asgi3", ws="none", log_config=None, timeout_graceful_shutdown=STOP_SECONDS
        )
        self._web_server = _WebServer(config)
        listener.listen()
        self._port = listener.getsockname()[1]
        self._serving = asyncio.create_task(self._web_server.serve([listener]))

    def description(self) -> dict[str, Any]:
        """Returns how ACP describes it to the agent."""
        headers = [{"name": "Authorization", "value": self._authorization}]
        return {"type": "http", "name": SERVER_NAME, "url": f"http://{HOST}:{self._port}/mcp", "headers": headers}

    async def stop(self) -> None:
        self._web_server.should_exit = True
        await self._serving

    async def _with_token(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_allowed = scope["type"] == "lifespan" or self._has_token(Request(scope))
        app = self._app if is_allowed else Response(status_code=HTTPStatus.FORBIDDEN)
        await app(scope, receive, send)

    def _has_token(self, request: Request) -> bool:
        return secrets.compare_digest(ascii(request.headers.get("Authorization")), ascii(self._authorization))

    async def _list_tools(self, context: object, parameters: object) -> types.ListToolsResult:
        definitions = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=schema_of(tool.arguments),
                annotations=types.ToolAnnotations(
                    read_only_hint=tool.read_only, open_world_hint=tool.needs_auto_review
                ),
            )
            for tool in self._tools.values()
        ]
        return types.ListToolsResult(tools=definitions)

    async def _call_tool(self, context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        ended: dict[str, Any] = {"text": f'Error: there is no tool "{call.name}"'}
        if call.name in self._tools:
            ended = await self._run(LentCall(call.name, call.arguments or {}))
        content = types.TextContent(type="text", text=ended.get("text", NO_TURN))
        pictures = map(types.ImageContent.model_validate, ended.get("pictures", ()))
        return types.CallToolResult(content=[content, *pictures], is_error=not ended.get("settled"))
