"""The chats around one chat: the chain that it belongs to, and the helpers and branches that belong to it."""

from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q

from sessions_app.history.labels import BELONGS_TO, ChatLabel, label_chats
from sessions_app.history.reach import Reach

MAX_RELATIVES = 100
BOUNDARY = "[outside workspace boundary]"
SUBTREE = "[outside workspace subtree]"

# The chats that belong to each chat. One None stands for all that are out of reach, so their number stays unknown.
Children = dict[UUID, list[UUID | None]]


@dataclass(frozen=True)
class Relative:
    chat: ChatLabel | None = None
    marker: str = ""
    depth: int = 0

    def __str__(self) -> str:
        return f"{'  ' * self.depth}- {self.chat or self.marker}"


@dataclass(frozen=True)
class Lineage:
    chat: ChatLabel
    ancestors: list[Relative]
    """Nearest first."""
    descendants: list[Relative]
    capped: bool


def trace_chat(reach: Reach, session_id: str | None) -> Lineage:
    chat_id = reach.target(session_id)
    chain, more_above = _ancestors(reach, chat_id)
    children, more_below = _children(reach, chat_id)
    tree = _depth_first(children, chat_id)
    named = [chat_id, *chain, *(pk for pk, _ in tree)]
    labels = label_chats(reach, {pk for pk in named if pk})

    def relative(pk: UUID | None, marker: str, depth: int = 0) -> Relative:
        if pk is None:
            return Relative(marker=marker, depth=depth)
        return Relative(labels[pk], depth=depth)

    ancestors = [relative(pk, BOUNDARY) for pk in chain]
    descendants = [relative(pk, SUBTREE, depth) for pk, depth in tree]
    return Lineage(labels[chat_id], ancestors, descendants, capped=more_above or more_below)


def _ancestors(reach: Reach, chat_id: UUID) -> tuple[list[UUID | None], bool]:
    """The chain, and whether it was capped. None ends it where it leaves the workspace."""
    chain: list[UUID | None] = []
    while parent := reach.chats.filter(pk=chat_id).values_list(BELONGS_TO, flat=True).first():
        if not reach.chats.filter(pk=parent).exists():
            if reach.owned.filter(pk=parent).exists():
                chain.append(None)
            break
        if len(chain) == MAX_RELATIVES:
            return chain, True
        chain.append(parent)
        chat_id = parent
    return chain, False


def _children(reach: Reach, chat_id: UUID) -> tuple[Children, bool]:
    """The tree, and whether it was capped. It is read level by level, so that a cap keeps the nearest."""
    children: Children = defaultdict(list)
    level = [chat_id]
    room = MAX_RELATIVES
    while level:
        below = Q(parent__in=level) | Q(parent=None, branched_from__in=level)
        inside = reach.chats.filter(below).exclude(pk=chat_id).order_by("created", "pk")
        outside = reach.owned.filter(below).exclude(pk__in=reach.chats)
        rows = list(inside.values_list("pk", BELONGS_TO)[: room + 1])
        for pk, parent in rows[:room]:
            children[parent].append(pk)
        for parent in set(outside.values_list(BELONGS_TO, flat=True)):
            children[parent].append(None)
        if len(rows) > room:
            return children, True
        level = [pk for pk, _ in rows]
        room -= len(rows)
    return children, False


def _depth_first(children: Children, chat_id: UUID, depth: int = 0) -> list[tuple[UUID | None, int]]:
    rows: list[tuple[UUID | None, int]] = []
    for child in children.get(chat_id, []):
        rows.append((child, depth))
        if child:
            rows += _depth_first(children, child, depth + 1)
    return rows
