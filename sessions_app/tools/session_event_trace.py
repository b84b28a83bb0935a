from dataclasses import asdict

from pydantic import BaseModel

from sessions_app.history.arguments import Seq, SessionId
from sessions_app.history.entries import trace_entry
from sessions_app.history.lookup import look_up
from sessions_app.tools.base import Result, Tool, TurnContext


class Arguments(BaseModel):
    seq: Seq
    session_id: SessionId = None


async def run(context: TurnContext, arguments: Arguments) -> Result:
    trace = await look_up(context.chat, trace_entry, arguments.session_id, arguments.seq)
    return Result("\n".join(map(str, [trace.chat, trace.entry, *trace.relations])), asdict(trace))


TOOL = Tool(
    name="session_event_trace",
    description=(
        "Show how one entry of a chat relates to the others: the summaries or shortened results that replaced it, "
        "what it replaced, the entries it cites as its sources, and those that cite it (a result cites its call)."
    ),
    arguments=Arguments,
    run=run,
    verb="Trace event",
    icon="history",
    target="seq",
    template="cards/history_trace.html",
    read_only=True,
)
