"""Finds out whether two versions of a turn began from the same files."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from review_app.models import ChangedFile, ChangeSet, FileWrite, Kind
from review_app.state import State


class FileEvent(NamedTuple):
    at: datetime
    before: State
    after: State
    change_set_id: int | None


def differing(chat_key: UUID, one: Sequence[ChangeSet], other: Sequence[ChangeSet]) -> list[str]:
    """Names the files that the two runs of turns found different, among those that the chat has records of."""
    if not one or not other:
        return []
    since = min(_began(one), _began(other))
    own = Q(change_set__in=[*one, *other])
    rows = ChangedFile.objects.filter(own | Q(change_set__chat_key=chat_key, change_set__finished__gte=since))
    events: dict[str, list[FileEvent]] = defaultdict(list)
    names = {}
    for row in rows.exclude(kind=Kind.REPOSITORY).select_related("change_set").defer("hunks"):
        ended = row.change_set.finished or row.change_set.created
        events[row.key].append(FileEvent(ended, row.before, row.after, row.change_set_id))
        names[row.key] = row.name
    restores = FileWrite.objects.filter(
        chat_key=chat_key, change_set=None, landed__gte=since, restored_file__git_part=""
    )
    for at, key, name, before, after in restores.values_list("landed", "key", "restored_file__name", "before", "after"):
        events[key].append(FileEvent(at or since, before, after, None))
        names[key] = name
    for history in events.values():
        history.sort(key=lambda event: event.at)
    return sorted(
        names[key] for key, history in events.items() if not _found(one, history).same(_found(other, history))
    )


def _began(turns: Sequence[ChangeSet]) -> datetime:
    # A turn's row is made before the restore that precedes it; its first reading comes after.
    return turns[0].begun or turns[0].finished or turns[0].created


def _found(turns: Sequence[ChangeSet], history: list[FileEvent]) -> State:
    """Return the file as the turns saw it, if they were the next to change it, and else as it was last left."""
    earlier = [event for event in history if event.at < _began(turns)]
    following = next(iter(history[len(earlier) :]), None)
    if following and (not earlier or any(following.change_set_id == turn.pk for turn in turns)):
        return following.before
    return earlier[-1].after
