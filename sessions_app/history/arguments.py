"""The arguments that the lookups' tools share, described once for the model."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field


def _in_utc_unless_told(time: datetime) -> datetime:
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _through_the_day(value: object) -> object:
    return f"{value}T23:59:59.999999" if isinstance(value, str) and len(value) == len("2000-01-01") else value


Query = Annotated[str, Field(description="A literal phrase. Matches whole words in any case; there are no operators.")]
SessionId = Annotated[str | None, Field(description="A chat in this workspace. Omit it for the current chat.")]
Seq = Annotated[int, Field(ge=0, description="The entry's number, as a search or a trace gave it.")]
EventTypes = Annotated[
    list[Literal["message", "answer", "call", "result", "note", "summary", "shortened"]] | None,
    Field(description="Only entries of these types. A message is the user's; an answer is yours."),
]
PeriodStart = Annotated[datetime, AfterValidator(_in_utc_unless_told)]
PeriodEnd = Annotated[PeriodStart, BeforeValidator(_through_the_day)]
