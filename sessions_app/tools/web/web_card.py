"""The card of a web call."""

from dataclasses import dataclass, field

from sessions_app.tools.base import Card


@dataclass(frozen=True)
class Link:
    url: str = ""
    label: str | None = None
    status: int = 0
    """The HTTP status, where the link stands for a request."""


@dataclass(frozen=True)
class WebCard(Card):
    requests: list[Link]
    hits: list[Link] = field(default_factory=list)
    note: str = ""
