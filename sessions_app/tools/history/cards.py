"""The cards of the five lookups."""

from dataclasses import dataclass

from sessions_app.history.entry_details import Trace
from sessions_app.history.labels import ChatLabel, EntryLabel
from sessions_app.history.lineage import Lineage
from sessions_app.history.searches import Matches
from sessions_app.tools.base import Card


@dataclass(frozen=True)
class MatchesCard(Matches, Card):
    pass


@dataclass(frozen=True)
class LineageCard(Lineage, Card):
    pass


@dataclass(frozen=True)
class TraceCard(Trace, Card):
    pass


@dataclass(frozen=True)
class EntryHeading:
    seq: int
    type: str
    time: str


@dataclass(frozen=True)
class EntryCard(Card):
    chat: ChatLabel
    entry: EntryHeading
    text: str
    left_out: int
    """How many more characters the entry has."""
    before: list[EntryLabel]
    after: list[EntryLabel]
