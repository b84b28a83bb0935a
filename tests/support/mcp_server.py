"""A real MCP server, built with the SDK. As a script, it speaks over stdio."""

import io
import os
import time
import uuid
from pathlib import Path

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from PIL import Image as Pillow


def build(**settings):
    server = MCPServer("sample", instructions="Count with add.", log_level="ERROR", **settings)
    started_as = str(uuid.uuid4())

    @server.tool()
    def add(a: int, b: int) -> int:
        """Adds two numbers."""
        return a + b

    @server.tool(name="env.get")
    def environment(name: str) -> str:
        return os.environ.get(name, "unset")

    @server.tool()
    def header(name: str, context: Context) -> str:
        return context.request_context.request.headers[name]

    @server.tool()
    def touch(path: str) -> str:
        try:
            Path(path).touch()
        except OSError as error:
            raise ToolError(error.strerror) from error
        return "made"

    @server.tool()
    def draw() -> Image:
        buffer = io.BytesIO()
        Pillow.new("RGB", (8, 8)).save(buffer, "png")
        return Image(data=buffer.getvalue(), format="png")

    @server.tool()
    def identity() -> str:
        """The same for as long as this server runs."""
        return started_as

    @server.tool()
    def hang(path: str) -> str:
        Path(path).touch()
        time.sleep(600)

    @server.tool()
    def crash() -> str:
        os._exit(1)

    return server


if __name__ == "__main__":
    build().run()
