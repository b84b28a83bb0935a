"""A real MCP server, built with the SDK. As a script, it speaks over stdio."""

import io
import os
from pathlib import Path

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from PIL import Image as Pillow


def build():
    server = MCPServer("sample", log_level="ERROR")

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
    def crash() -> str:
        os._exit(1)

    return server


if __name__ == "__main__":
    build().run()
