"""Decides which changes belong on a turn's card, from its snapshots and the journal."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError
from django.db.models import Q

from review_app import card, disk, store
from review_app.access import Access
from review_app.card import Changes
from review_app.models import ChangeSet, FileWrite
from review_app.state import ABSENT, State

log = logging.getLogger(__name__)

Writes = dict[Path, list[FileWrite]]
LONGEST_WRITE = timedelta(minutes=5)


def by_path(writes: Iterable[FileWrite]) -> Writes:
    grouped = defaultdict(list)
    for write in writes:
        grouped[write.path].append(write)
    return dict(grouped)


def without_others_writes(change_set: ChangeSet, changes: Changes, own: Writes) -> Changes:
    """Drops each change that other chats' journalled writes explain in full."""
    if not changes.keys() - own.keys():
        return changes
    since = change_set.begun or change_set.created
    overlapping = Q(landed__gte=since) | Q(landed=None, created__gte=since - LONGEST_WRITE)
    others = by_path(FileWrite.objects.filter(overlapping).exclude(change_set=change_set))
    return {
        path: states
        for path, states in changes.items()
        if path in own or path not in others or not _explains(others[path], *states)
    }


def _explains(writes: list[FileWrite], before: State, after: State) -> bool:
    # A write may have landed on either side of a snapshot, so any stretch of the chain will do.
    reached = [before]
    for write in writes:
        if any(write.before.same(state) for state in reached):
            reached.append(write.after)
    return any(after.same(state) for state in reached)


def with_own_writes(
    change_set: ChangeSet, access: Access, changes: Changes, own: Writes, at_start: dict[Path, State], *, look: bool
) -> Changes:
    """Adds what file steps changed. With `look`, a file ends as it is on disk; otherwise as its last step left it."""
    changes = dict(changes)
    for path, writes in own.items():
        listed = card.listed_as(change_set, access, path)
        first, last = writes[0], writes[-1]
        if listed == path:
            before = at_start.get(path, first.before)
            # The journal knows better when its write came before the snapshot, or the snapshot did not read the file.
            if not before.was_read or (change_set.begun and first.created < change_set.begun):
                before = first.before
            if path in changes and changes[path][1].was_read:
                changes[path] = before, changes[path][1]
            else:
                changes[path] = before, _on_disk(change_set, access, last) if look else last.after
        elif listed and not first.before.same(last.after):
            changes.pop(path, None)
            if listed not in changes or State.same(*changes[listed]):
                changes[listed] = card.WRITTEN_INSIDE
    return changes


def _on_disk(change_set: ChangeSet, access: Access, last: FileWrite) -> State:
    if not access.may_read(last.path):
        return last.after
    try:
        state, content = disk.look(last.path)
    except NotADirectoryError:
        return ABSENT
    except OSError:
        return last.after
    if content is not None and len(content) <= settings.ODA_COMPARE_BYTES and not state.same_bytes(last.after):
        try:
            store.keep(change_set.owner_id, {state.digest: content})
        except DatabaseError as error:
            log.warning("workspace-changes: could not keep stored content: %s", error)
    return state if state.is_file or state.is_link else ABSENT
