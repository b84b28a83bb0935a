from pydantic import BaseModel, Field

from sessions_app.history.arguments import EventTypes, Query, SessionId
from sessions_app.history.lookup import look_up
from sessions_app.history.searches import CAP_REACHED, inside_chat
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.history.cards import MatchesCard


class Arguments(BaseModel):
    query: Query
    session_id: SessionId = None
    seq_from: int | None = Field(None, ge=0)
    seq_to: int | None = Field(None, ge=0)
    event_types: EventTypes = None


async def run(context: TurnContext, arguments: Arguments) -> Result:
    matches = await look_up(
        context.chat,
        inside_chat,
        context.step,
        arguments.query,
        session_id=arguments.session_id,
        seq_from=arguments.seq_from,
        seq_to=arguments.seq_to,
        types=arguments.event_types or (),
    )
    if not matches.hits:
        return Result("No prior event matches found.", MatchesCard(**vars(matches)))
    lines = [str(matches.hits[0].chat), *(f"  {hit.entry}" for hit in matches.hits)]
    if matches.capped:
        lines.append(CAP_REACHED)
    return Result("\n".join(lines), MatchesCard(**vars(matches)))


TOOL = Tool(
    name="session_event_search",
    description="Search one chat's whole record, with its other versions and what was summarised away.",
    arguments=Arguments,
    run=run,
    verb="Search session events",
    icon="history",
    target="query",
    template="cards/history_search.html",
    card=MatchesCard,
    read_only=True,
    private=True,
)
