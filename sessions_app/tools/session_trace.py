from dataclasses import asdict

from pydantic import BaseModel

from sessions_app.history.arguments import SessionId
from sessions_app.history.lineage import trace_chat
from sessions_app.history.lookup import look_up
from sessions_app.history.searches import CAP_REACHED
from sessions_app.tools.base import Result, Tool, TurnContext


class Arguments(BaseModel):
    session_id: SessionId = None


async def run(context: TurnContext, arguments: Arguments) -> Result:
    lineage = await look_up(context.chat, trace_chat, arguments.session_id)
    lines = [str(lineage.chat)]
    for heading, relatives in ("Ancestors, nearest first", lineage.ancestors), ("Descendants", lineage.descendants):
        lines += [f"{heading}:", *map(str, relatives)] if relatives else [f"{heading}: none"]
    if lineage.capped:
        lines.append(CAP_REACHED)
    return Result("\n".join(lines), asdict(lineage))


TOOL = Tool(
    name="session_trace",
    description="List the chain of chats that a chat belongs to, and the helper chats and branches that belong to it.",
    arguments=Arguments,
    run=run,
    verb="Trace session",
    icon="history",
    target="session_id",
    template="cards/history_lineage.html",
    read_only=True,
)
