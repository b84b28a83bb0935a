from collections.abc import Iterator

from pydantic import BaseModel, Field

from review_app.fields import storable
from sessions_app.history.arguments import Seq, SessionId
from sessions_app.history.entry_details import MAX_NEIGHBOURS, Reading, read_entry
from sessions_app.history.labels import EntryLabel, timestamp
from sessions_app.history.lookup import look_up
from sessions_app.models import Entry
from sessions_app.tools.base import Card, Result, Tool, TurnContext
from sessions_app.tools.history.cards import EntryCard, EntryHeading

CARD_CHARACTERS = 20_000


class Arguments(BaseModel):
    seq: Seq
    session_id: SessionId = None
    before: int = Field(0, ge=0, le=MAX_NEIGHBOURS)
    after: int = Field(0, ge=0, le=MAX_NEIGHBOURS)


async def run(context: TurnContext, arguments: Arguments) -> Result:
    reading = await look_up(
        context.chat, read_entry, arguments.session_id, arguments.seq, arguments.before, arguments.after
    )
    return Result(_text(reading), _card(reading))


def _text(reading: Reading) -> str:
    entry = reading.entry
    heading = f"seq {entry.seq} | {entry.type} | {timestamp(entry.created)} | {reading.version}"
    sections = [
        f"{reading.chat}\n{heading}",
        reading.text,
        *_saved_with(entry),
        _neighbours("Before:", reading.before),
        _neighbours("After:", reading.after),
    ]
    return "\n\n".join(filter(None, sections))


def _saved_with(entry: Entry) -> Iterator[str]:
    for attached in entry.attachments:
        yield storable(f"Attached: {attached['name']}")
    if entry.type == Entry.Type.SHORTENED:
        yield f"This is a shortened copy. Entry {entry.replaces[0]} has the whole result."
    if entry.type == Entry.Type.RESULT and entry.cites:
        yield f"This is the result of the call in entry {entry.cites[0]}."
    if entry.type == Entry.Type.ANSWER:
        response = entry.as_answer.response or {}
        for part in response.get("parts", []):
            if part["part_kind"] == "thinking" and part["content"]:
                yield storable(f"Reasoning: {part['content']}")


def _neighbours(heading: str, labels: list[EntryLabel]) -> str:
    if not labels:
        return ""
    return "\n  ".join([heading, *map(str, labels)])


def _card(reading: Reading) -> Card:
    entry = reading.entry
    return EntryCard(
        chat=reading.chat,
        entry=EntryHeading(entry.seq, entry.type, timestamp(entry.created)),
        text=reading.text[:CARD_CHARACTERS],
        left_out=max(0, len(reading.text) - CARD_CHARACTERS),
        before=reading.before,
        after=reading.after,
    )


TOOL = Tool(
    name="session_event_read",
    description="Read one entry of a chat's record in full. before and after add that many neighbours in brief.",
    arguments=Arguments,
    run=run,
    verb="Read event",
    icon="history",
    target="seq",
    template="cards/history_read.html",
    card=EntryCard,
    read_only=True,
    private=True,
)
