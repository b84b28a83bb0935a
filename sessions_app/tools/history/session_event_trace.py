from pydantic import BaseModel

from sessions_app.history.arguments import Seq, SessionId
from sessions_app.history.entry_details import trace_entry
from sessions_app.history.lookup import look_up
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.history.cards import TraceCard


class Arguments(BaseModel):
    seq: Seq
    session_id: SessionId = None


async def run(context: TurnContext, arguments: Arguments) -> Result:
    trace = await look_up(context.chat, trace_entry, arguments.session_id, arguments.seq)
    lines = map(str, [trace.chat, trace.entry, *trace.relations])
    return Result("\n".join(lines), TraceCard(**vars(trace)))


TOOL = Tool(
    name="session_event_trace",
    description="Show what replaced an entry, what it replaced, what it cites and what cites it.",
    arguments=Arguments,
    run=run,
    verb="Trace event",
    icon="history",
    target="seq",
    template="cards/history_trace.html",
    card=TraceCard,
    read_only=True,
    private=True,
)
