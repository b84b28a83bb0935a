"""The arguments that the lookups' tools share, described once for the model."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field


def _in_utc_unless_told(time: datetime) -> datetime:
    if time.tzinfo:
        return time
    return time.replace(tzinfo=UTC)


def _through_the_day(value: object) -> object:
    is_a_bare_date = isinstance(value, str) and len(value) == len("2000-01-01")
    if is_a_bare_date:
        return f"{value}T23:59:59.999999"
    return value


Query = Annotated[str, Field(description="A literal phrase of whole words.")]
SessionId = Annotated[str | None, Field(description="Default: this chat.")]
Seq = Annotated[int, Field(ge=0)]
EventTypes = list[Literal["message", "answer", "call", "result", "note", "summary", "shortened"]] | None
PeriodStart = Annotated[datetime, AfterValidator(_in_utc_unless_told)]
PeriodEnd = Annotated[PeriodStart, BeforeValidator(_through_the_day)]
