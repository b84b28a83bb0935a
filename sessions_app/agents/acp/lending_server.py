"""The MCP server through which one agent process reaches the tools that are lent to it.

It listens on loopback in the process that runs the turn, so it needs no web server and knows only its own chat.
The MCP library's server would bring one, and take over the process's signals.
"""

import asyncio
import json
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException, parse_headers
from io import BytesIO
from typing import Any

from sessions_app.agents.acp.lending import SERVER_NAME, LentCall, Tools
from sessions_app.agents.calls.schemas import schema_of

HOST = "127.0.0.1"
MCP_VERSION = "2025-06-18"
REQUEST_BYTES = 1_000_000
REQUEST_SECONDS = 30
NO_SUCH_METHOD = {"code": -32601, "message": "Method not found"}
NO_TURN = "Error: Oda's tools work only during a turn."
Message = dict[str, Any]
Run = Callable[[LentCall], Awaitable[Message]]
"""Gives the step's `text` and whether it `settled`, or neither between turns."""


class BadRequest(Exception):
    def __init__(self, status: HTTPStatus) -> None:
        self.status = status


class LendingServer:
    def __init__(self, tools: Tools, run: Run) -> None:
        self._tools = tools
        self._run = run
        self._authorization = f"Bearer {secrets.token_urlsafe()}"
        self._server: asyncio.Server | None = None
        self._exchanges: set[asyncio.Task[None]] = set()

    async def start(self) -> Message:
        """Returns how ACP describes it to the agent."""
        self._server = await asyncio.start_server(self._accept, HOST, 0)
        port = self._server.sockets[0].getsockname()[1]
        headers = [{"name": "Authorization", "value": self._authorization}]
        return {"type": "http", "name": SERVER_NAME, "url": f"http://{HOST}:{port}/mcp", "headers": headers}

    def stop(self) -> None:
        if self._server:
            self._server.close()
        for exchange in self._exchanges:
            exchange.cancel()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        exchange = asyncio.create_task(self._exchange(reader, writer))
        self._exchanges.add(exchange)
        exchange.add_done_callback(self._exchanges.discard)
        exchange.add_done_callback(lambda _: writer.close())

    async def _exchange(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError):
            try:
                async with asyncio.timeout(REQUEST_SECONDS):
                    message = await self._read(reader)
            except BadRequest as fault:
                writer.write(_response(fault.status))
            except (ValueError, RecursionError, HTTPException, asyncio.LimitOverrunError):
                writer.write(_response(HTTPStatus.BAD_REQUEST))
            else:
                writer.write(await self._respond_to(message))
            await writer.drain()

    async def _read(self, reader: asyncio.StreamReader) -> Any:
        request_line, _, head = (await reader.readuntil(b"\r\n\r\n")).partition(b"\r\n")
        headers = parse_headers(BytesIO(head))
        if not secrets.compare_digest(ascii(headers.get("Authorization")), ascii(self._authorization)):
            raise BadRequest(HTTPStatus.FORBIDDEN)
        if not request_line.startswith(b"POST "):
            raise BadRequest(HTTPStatus.METHOD_NOT_ALLOWED)
        length = int(headers.get("Content-Length", ""))
        if length > REQUEST_BYTES:
            raise BadRequest(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        return json.loads(await reader.readexactly(length))

    async def _respond_to(self, message: Any) -> bytes:
        if not isinstance(message, dict):
            return _response(HTTPStatus.BAD_REQUEST)
        if "id" not in message:
            return _response(HTTPStatus.ACCEPTED)
        outcome = await self._outcome_of(message)
        return _response(HTTPStatus.OK, json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}))

    async def _outcome_of(self, request: Message) -> Message:
        match request:
            case {"method": "initialize"}:
                about = {"name": SERVER_NAME, "version": "1"}
                return {"result": {"protocolVersion": MCP_VERSION, "capabilities": {"tools": {}}, "serverInfo": about}}
            case {"method": "ping"}:
                return {"result": {}}
            case {"method": "tools/list"}:
                return {"result": {"tools": self._definitions()}}
            case {"method": "tools/call", "params": {"name": str(name), "arguments": dict(arguments)}}:
                return {"result": await self._call(name, arguments)}
            case {"method": "tools/call", "params": {"name": str(name)}}:
                return {"result": await self._call(name, {})}
        return {"error": NO_SUCH_METHOD}

    def _definitions(self) -> list[Message]:
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchema": schema_of(tool.arguments),
                "annotations": {"readOnlyHint": tool.read_only, "openWorldHint": False},
            }
            for tool in self._tools.values()
        ]

    async def _call(self, name: str, arguments: Message) -> Message:
        ended: Message = {"text": f'Error: there is no tool "{name}"'}
        if name in self._tools:
            ended = await self._run(LentCall(name, arguments))
        return {"content": [{"type": "text", "text": ended.get("text", NO_TURN)}], "isError": not ended.get("settled")}


def _response(status: HTTPStatus, body: str = "") -> bytes:
    head = f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\nConnection: close"
    return f"HTTP/1.1 {status.value} {status.phrase}\r\n{head}\r\n\r\n{body}".encode()
