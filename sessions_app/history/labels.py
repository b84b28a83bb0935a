"""How lookups name chats and entries, to the model as text and to a card as fields."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db import DatabaseError
from django.db.models import QuerySet
from django.db.models.functions import Coalesce

from review_app.errors import Refusal
from sessions_app.history.availability import availability_of
from sessions_app.history.reach import Reach
from sessions_app.history.shown import passages_of
from sessions_app.history.snippets import Snippet, opening
from sessions_app.models import Entry, Session

logger = logging.getLogger(__name__)

CHANGED = "session history changed while paging; retry the complete search call"
OUTSIDE_PARENT = "[outside workspace]"
# A helper chat belongs to the chat that it works for, and a branch to the chat that it was made from.
BELONGS_TO = Coalesce("parent_id", "branched_from_id")


@dataclass(frozen=True)
class ChatLabel:
    id: str
    title: str
    availability: str
    created: str
    parent: str

    def __str__(self) -> str:
        line = f"Session {self.id} | {self.title} | {self.availability} | created {self.created}"
        if self.parent:
            line += f" | parent: {self.parent}"
        return line


@dataclass(frozen=True)
class EntryLabel:
    seq: int
    type: str
    time: str
    snippet: Snippet

    def __str__(self) -> str:
        return f"seq {self.seq} | {self.type} | {self.time} | {self.snippet}"


def timestamp(time: datetime) -> str:
    return time.isoformat(timespec="seconds").replace("+00:00", "Z")


def label_entries(entries: QuerySet[Entry]) -> list[EntryLabel]:
    return [label_entry(entry) for entry in entries.order_by("seq")]


def label_entry(entry: Entry, snippet: Snippet | None = None) -> EntryLabel:
    return EntryLabel(entry.seq, entry.type, timestamp(entry.created), snippet or _opening_of(entry))


def _opening_of(entry: Entry) -> Snippet:
    return opening(passages_of(entry)[0])


def label_chat(reach: Reach, chat_id: UUID) -> ChatLabel:
    return label_chats(reach, [chat_id])[chat_id]


def label_chats(reach: Reach, chat_ids: Collection[UUID]) -> dict[UUID, ChatLabel]:
    rows = list(reach.chats.filter(pk__in=chat_ids).values_list("pk", "created", BELONGS_TO))
    titles = _read_or(_titles, chat_ids, lambda error: f"untitled (title unavailable: {type(error).__name__})")
    availability = _read_or(availability_of, chat_ids, lambda error: "unavailable")
    if any(len(found) < len(chat_ids) for found in (rows, titles, availability)):
        raise Refusal(CHANGED)
    parent_ids = {parent for _, _, parent in rows if parent}
    parents = _parents(reach, parent_ids)
    return {
        pk: ChatLabel(str(pk), titles[pk], availability[pk], timestamp(created), parents.get(parent, ""))
        for pk, created, parent in rows
    }


def _titles(chat_ids: Collection[UUID]) -> dict[UUID, str]:
    titles = Session.objects.filter(pk__in=chat_ids).values_list("pk", "title")
    return {pk: str(opening(title)) or "untitled" for pk, title in titles}


def _parents(reach: Reach, chat_ids: Collection[UUID]) -> dict[UUID, str]:
    owned = reach.owned.filter(pk__in=chat_ids).values_list("pk", flat=True)
    inside = reach.chats.filter(pk__in=chat_ids).values_list("pk", flat=True)
    return dict.fromkeys(owned, OUTSIDE_PARENT) | {pk: str(pk) for pk in inside}


def _read_or(
    read: Callable[[Collection[UUID]], dict[UUID, str]], chat_ids: Collection[UUID], instead: Callable[[Exception], str]
) -> dict[UUID, str]:
    """One damaged row spoils neither the lookup nor the other chats' labels."""
    try:
        return read(chat_ids)
    except DatabaseError as error:
        if len(chat_ids) == 1:
            logger.warning("Part of chat %s cannot be read", *chat_ids, exc_info=True)
            return dict.fromkeys(chat_ids, instead(error))
    texts: dict[UUID, str] = {}
    for chat_id in chat_ids:
        texts |= _read_or(read, [chat_id], instead)
    return texts
