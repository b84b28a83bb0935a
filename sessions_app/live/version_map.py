"""The conversation map: every prompt of a chat, as a tree."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Left

from sessions_app.models import Entry, Turn, Version

EXCERPT = 200
DEEPEST_INDENT = 10


@dataclass(frozen=True)
class Node:
    text: str
    turn_number: int
    opens: int
    """The number of a version that shows this prompt."""
    rails: range
    """One for each version that it is nested in."""
    starts: Version | None
    on_path: bool
    is_last: bool = True
    """Nothing hangs below it on its line."""


def with_excerpts(entries: QuerySet[Entry]) -> Any:
    return entries.annotate(excerpt=Left("text", EXCERPT)).values("seq", "created", "excerpt")


def nodes(viewed: Version) -> list[Node]:
    """In reading order: each version's prompts, with the alternatives to a prompt forking off just above it."""
    chat = viewed.session
    turns = chat.turns.exclude(kind=Turn.Kind.COMPACTION).order_by("seq")
    texts = {row["seq"]: row["excerpt"] for row in with_excerpts(chat.entries.filter(seq__in=turns.values("seq")))}
    on_path = set(viewed.path_turns().values_list("seq", flat=True))
    own: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for version_id, seq, number in turns.values_list("version", "seq", "number"):
        own[version_id].append((seq, number))
    cut_at: dict[int | None, list[Version]] = defaultdict(list)
    for version in chat.versions.defer("lineage", "returned").order_by("number"):
        cut_at[version.cut_seq].append(version)

    found: list[Node] = []

    def add(version: Version, depth: int) -> None:
        rails = range(min(depth, DEEPEST_INDENT))
        if not own[version.pk]:
            found.append(Node("", 0, version.number, rails, version, version == viewed))
        for place, (seq, number) in enumerate(own[version.pk]):
            for alternative in cut_at[seq]:
                add(alternative, depth + 1)
            opens = viewed.number if seq in on_path else version.number
            is_last = place == len(own[version.pk]) - 1
            found.append(Node(texts[seq], number, opens, rails, None if place else version, seq in on_path, is_last))

    add(cut_at[None][0], 0)
    return found
