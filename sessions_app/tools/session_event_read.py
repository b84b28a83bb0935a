import json
from dataclasses import asdict

from pydantic import BaseModel, Field

from review_app.fields import storable
from sessions_app.history.arguments import Seq, SessionId
from sessions_app.history.entries import MAX_NEIGHBOURS, Reading, read_entry
from sessions_app.history.labels import timestamp
from sessions_app.history.lookup import look_up
from sessions_app.tools.base import Card, Result, Tool, TurnContext

CARD_CHARACTERS = 20_000
SHORT_ENOUGH_TO_REPEAT = 200


class Arguments(BaseModel):
    seq: Seq
    session_id: SessionId = None
    before: int = Field(0, ge=0, le=MAX_NEIGHBOURS, description="How many earlier entries to summarise.")
    after: int = Field(0, ge=0, le=MAX_NEIGHBOURS, description="How many later entries to summarise.")


async def run(context: TurnContext, arguments: Arguments) -> Result:
    reading = await look_up(
        context.chat, read_entry, arguments.session_id, arguments.seq, arguments.before, arguments.after
    )
    return Result(_text(reading), _card(reading))


def _text(reading: Reading) -> str:
    entry = reading.entry
    heading = f"seq {entry.seq} | {entry.type} | {timestamp(entry.created)} | version {entry.version.number}"
    sections = [f"{reading.chat}\n{heading}", entry.text]
    if entry.data:
        data = json.dumps(_without_repeats(entry.data, entry.text), ensure_ascii=False)
        sections.append(f"Saved with it: {storable(data)}")
    for name, neighbours in ("Before:", reading.before), ("After:", reading.after):
        if neighbours:
            sections.append("\n  ".join([name, *map(str, neighbours)]))
    return "\n\n".join(sections)


def _without_repeats(value: object, text: str) -> object:
    """A call's arguments and an answer's words are saved twice, and twice could pass the limit on a result."""
    if isinstance(value, dict):
        return {key: _without_repeats(inner, text) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without_repeats(inner, text) for inner in value]
    return (
        "(given above)" if isinstance(value, str) and len(value) > SHORT_ENOUGH_TO_REPEAT and value in text else value
    )


def _card(reading: Reading) -> Card:
    entry = reading.entry
    return {
        "chat": asdict(reading.chat),
        "entry": {"seq": entry.seq, "type": entry.type, "time": timestamp(entry.created)},
        "text": entry.text[:CARD_CHARACTERS],
        "left_out": max(0, len(entry.text) - CARD_CHARACTERS),
        "before": [asdict(neighbour) for neighbour in reading.before],
        "after": [asdict(neighbour) for neighbour in reading.after],
    }


TOOL = Tool(
    name="session_event_read",
    description="Read one entry of a chat's record in full, as it was saved, and optionally its neighbours in brief.",
    arguments=Arguments,
    run=run,
    verb="Read event",
    icon="history",
    target="seq",
    template="cards/history_read.html",
    read_only=True,
)
