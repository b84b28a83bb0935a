"""A server's tools as Oda's."""

import base64
import hashlib
import json
import re
from functools import partial
from io import BytesIO
from typing import Any

from mcp import types
from pydantic import RootModel

from review_app.errors import Refusal
from sessions_app.models import Attachment, Mode, Session
from sessions_app.threads import in_thread
from sessions_app.tools import pictures
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.mcp.connection import Connection

NAME_CHARACTERS, DESCRIPTION_CHARACTERS = 64, 4000


class Arguments(RootModel[dict[str, Any]]):
    """The server checks them against its own schema."""


def tools_of(connection: Connection) -> list[Tool[Any]]:
    server = connection.server.name
    return [
        Tool(
            name=tool_name(server, tool.name),
            description=(tool.description or tool.name)[:DESCRIPTION_CHARACTERS],
            arguments=Arguments,
            run=partial(_run, connection, tool.name),
            verb=f"{server}: {tool.name}",
            icon="plug",
            screened=True,
            schema={"type": "object", "properties": {}} | tool.input_schema,
        )
        for tool in {tool.name: tool for tool in connection.tools}.values()
    ]


def tool_name(server: str, tool: str) -> str:
    """Providers take up to 64 letters, digits, underscores and hyphens. A hash keeps altered names apart."""
    name = f"mcp__{server}__{tool}"
    allowed = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if allowed == name and len(name) <= NAME_CHARACTERS:
        return name
    suffix = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return f"{allowed[: NAME_CHARACTERS - len(suffix) - 1]}_{suffix}"


async def _run(connection: Connection, tool: str, context: TurnContext, arguments: Arguments) -> Result:
    if not connection.server.trusted and context.chat.mode != Mode.AUTO_REVIEW:
        await context.ask(f"use the tool “{tool}” of the MCP server “{connection.server.name}”")
    answer = await connection.call(tool, arguments.root)
    text = "\n".join(map(_as_text, answer.content))
    if not text and answer.structured_content is not None:
        text = json.dumps(answer.structured_content, ensure_ascii=False)
    if answer.is_error:
        raise Refusal(text or "The tool failed without saying why.")
    images = []
    for block in answer.content:
        if isinstance(block, types.ImageContent):
            try:
                images.append(await in_thread(_attach, context.chat, block, tool))
            except (Refusal, ValueError):
                # The call itself has had its effect, so it must not be reported as failed.
                text += "\n[A picture could not be read.]"
    return Result(text or "(no output)", images=images)


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
        case types.ImageContent():
            return "[picture]"
    return f"[{block.type} content, which Oda cannot pass on]"


def _attach(chat: Session, block: types.ImageContent, name: str) -> Attachment:
    return pictures.attach(chat, pictures.open_picture(BytesIO(base64.b64decode(block.data)), name), name)
