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
    shown_in: int
    """The number of a version that shows this prompt."""
    rails: range
    """One for each version that it is nested in."""
    first_of: Version | None
    """The version whose first own prompt this is."""
    on_path: bool
    is_last: bool = True
    """Nothing hangs below it on its line."""


def with_excerpts(entries: QuerySet[Entry]) -> Any:
    return entries.annotate(excerpt=Left("text", EXCERPT)).values("seq", "created", "excerpt")


def nodes(viewed: Version) -> list[Node]:
    """Lists every version's prompts in reading order, with the alternatives to a prompt just above it."""
    chat = viewed.session
    turns = chat.turns.exclude(kind=Turn.Kind.COMPACTION).order_by("seq")
    prompts = with_excerpts(chat.entries.filter(seq__in=turns.values("seq")))
    texts = {prompt["seq"]: prompt["excerpt"] for prompt in prompts}
    viewed_path = set(viewed.path_turns().values_list("seq", flat=True))
    own_turns: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for version_id, seq, number in turns.values_list("version", "seq", "number"):
        own_turns[version_id].append((seq, number))
    versions_cut_at: dict[int | None, list[Version]] = defaultdict(list)
    for version in chat.versions.defer("lineage", "returned").order_by("number"):
        versions_cut_at[version.cut_seq].append(version)

    found: list[Node] = []

    def add(version: Version, depth: int) -> None:
        rails = range(min(depth, DEEPEST_INDENT))
        own = own_turns[version.pk]
        if not own:
            found.append(Node("", 0, version.number, rails, first_of=version, on_path=version == viewed))
        for place, (seq, number) in enumerate(own):
            for alternative in versions_cut_at[seq]:
                add(alternative, depth + 1)
            on_path = seq in viewed_path
            node = Node(
                text=texts[seq],
                turn_number=number,
                shown_in=viewed.number if on_path else version.number,
                rails=rails,
                first_of=version if place == 0 else None,
                on_path=on_path,
                is_last=place == len(own) - 1,
            )
            found.append(node)

    first_version = versions_cut_at[None][0]
    add(first_version, 0)
    return found
