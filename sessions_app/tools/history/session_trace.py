from pydantic import BaseModel

from sessions_app.history.arguments import SessionId
from sessions_app.history.lineage import Relative, trace_chat
from sessions_app.history.lookup import look_up
from sessions_app.history.searches import CAP_REACHED
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.history.cards import LineageCard


class Arguments(BaseModel):
    session_id: SessionId = None


async def run(context: TurnContext, arguments: Arguments) -> Result:
    lineage = await look_up(context.chat, trace_chat, arguments.session_id)
    lines = [
        str(lineage.chat),
        *_section("Ancestors, nearest first", lineage.ancestors),
        *_section("Descendants", lineage.descendants),
    ]
    if lineage.capped:
        lines.append(CAP_REACHED)
    return Result("\n".join(lines), LineageCard(**vars(lineage)))


def _section(heading: str, relatives: list[Relative]) -> list[str]:
    if not relatives:
        return [f"{heading}: none"]
    return [f"{heading}:", *map(str, relatives)]


TOOL = Tool(
    name="session_trace",
    description="List a chat's ancestors, helper chats and branches.",
    arguments=Arguments,
    run=run,
    verb="Trace session",
    icon="history",
    target="session_id",
    template="cards/history_lineage.html",
    card=LineageCard,
    read_only=True,
    private=True,
)
