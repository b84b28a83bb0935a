"""The card of a picture or a PDF that was read."""

from dataclasses import dataclass

from sessions_app.tools.base import Card


@dataclass(frozen=True)
class Picture:
    id: str
    """Of its attachment."""
    name: str


@dataclass(frozen=True)
class DocumentCard(Card):
    summary: str
    images: list[Picture]
    text: str = ""
