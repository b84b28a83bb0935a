from dataclasses import asdict

from pydantic import BaseModel, Field

from sessions_app.history.arguments import EventTypes, PeriodEnd, PeriodStart, Query
from sessions_app.history.lookup import look_up
from sessions_app.history.searches import CAP_REACHED, MAX_HITS, across_chats
from sessions_app.tools.base import Result, Tool, TurnContext


class Arguments(BaseModel):
    query: Query
    session_ids: list[str] | None = Field(None, max_length=MAX_HITS, description="Only these chats.")
    created_at_from: PeriodStart | None = Field(None, description="Only chats started at or after this ISO 8601 time.")
    created_at_to: PeriodEnd | None = Field(None, description="Only chats started at or before this ISO 8601 time.")
    event_types: EventTypes = None


async def run(context: TurnContext, arguments: Arguments) -> Result:
    matches = await look_up(
        context.chat,
        across_chats,
        arguments.query,
        session_ids=arguments.session_ids or (),
        created_from=arguments.created_at_from,
        created_to=arguments.created_at_to,
        types=arguments.event_types or (),
    )
    lines = [f"{hit.chat}\n  {hit.entry}" for hit in matches.hits] or ["No prior session matches found."]
    if matches.capped:
        lines.append(CAP_REACHED)
    return Result("\n".join(lines), asdict(matches))


TOOL = Tool(
    name="session_search",
    description=(
        "Search the other chats in this workspace for a phrase, when earlier work matters to the task. Returns the "
        f"strongest match from each of up to {MAX_HITS} chats. There is no second page: narrow the search instead. "
        "Open a match with session_event_read."
    ),
    arguments=Arguments,
    run=run,
    verb="Search prior sessions",
    icon="history",
    target="query",
    template="cards/history_search.html",
    read_only=True,
)
