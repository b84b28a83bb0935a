"""Decides which changes belong on a turn's card, from its snapshots, its scans and the journal."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError
from django.db.models import Q

from review_app.access import Access
from review_app.models import ChangeSet, FileWrite, SeenChange
from review_app.recording import card
from review_app.repository.run_later import RunLater
from review_app.state import WRITTEN_INSIDE, Changes, State
from review_app.storage import disk, store

log = logging.getLogger(__name__)

Writes = dict[Path, list[FileWrite]]
LONGEST_WRITE = timedelta(minutes=5)


def by_path(writes: Iterable[FileWrite]) -> Writes:
    grouped = defaultdict(list)
    for write in writes:
        grouped[write.path].append(write)
    return dict(grouped)


def writes_since(moment: datetime) -> Writes:
    """Those of every chat that may have reached the disk after that moment."""
    still_under_way = Q(landed=None, created__gte=moment - LONGEST_WRITE)
    return by_path(FileWrite.objects.filter(Q(landed__gte=moment) | still_under_way))


def without_others_writes(change_set: ChangeSet, changes: Changes, own: Writes) -> Changes:
    """Drops each change that other chats' journalled writes explain in full."""
    if not changes.keys() - own.keys():
        return changes
    writes = writes_since(change_set.begun or change_set.created)
    unexplained = {}
    for path, (before, after) in changes.items():
        if path in own or path not in writes or not explains(writes[path], before, after):
            unexplained[path] = before, after
    return unexplained


def explains(writes: list[FileWrite], before: State, after: State) -> bool:
    # A write may have landed on either side of a snapshot, so any stretch of the chain will do.
    reached = [before]
    for write in writes:
        if any(write.before.same(state) for state in reached):
            reached.append(write.after)
    return any(after.same(state) for state in reached)


def with_own_writes(
    change_set: ChangeSet, access: Access, changes: Changes, own: Writes, at_start: dict[Path, State]
) -> Changes:
    """Adds what file steps changed to what the snapshots saw. Each such file ends as it is on disk."""
    written = {}
    for path, writes in own.items():
        first = writes[0]
        before = at_start.get(path, first.before)
        came_before_snapshot = change_set.begun and first.created < change_set.begun
        if came_before_snapshot or not before.was_read:
            before = first.before
        if path in changes and changes[path][1].was_read:
            after = changes[path][1]
        else:
            after = on_disk(change_set, access, path, otherwise=writes[-1].after)
        written[path] = before, after
    return _as_listed(change_set, access, changes, written)


def ignored_that_run_later(change_set: ChangeSet, snapshots: Changes) -> Changes:
    """Returns the changes to files that run later and that only the scans saw, since git ignores them."""
    runs_later = RunLater(change_set.root or change_set.workspace)
    net: Changes = {}
    seen = SeenChange.objects.filter(change_set=change_set, is_safety_copy=False).order_by("created", "pk")
    for path, before, after in seen.values_list("path", "before", "after"):
        if path not in snapshots and runs_later.includes(path):
            net[path] = net.get(path, (before, after))[0], after
    return net


def from_records(change_set: ChangeSet, access: Access) -> Changes:
    """What steps and commands are known to have changed, for a turn whose end was not seen."""
    by_commands = SeenChange.objects.filter(change_set=change_set, is_safety_copy=False).exclude(command=None)
    records: list[FileWrite | SeenChange] = [*FileWrite.objects.filter(change_set=change_set), *by_commands]
    net: Changes = {}
    for record in sorted(records, key=lambda record: record.created):
        before = net[record.path][0] if record.path in net else record.before
        net[record.path] = before, record.after
    return _as_listed(change_set, access, {}, net)


def _as_listed(change_set: ChangeSet, access: Access, seen: Changes, written: Changes) -> Changes:
    """A file in a nested repository shows as that repository, and one in the temporary area not at all."""
    changes = dict(seen)
    for path, (before, after) in written.items():
        listed = card.listed_as(change_set, access, path)
        if listed == path:
            changes[path] = before, after
        elif listed and not before.same(after):
            changes.pop(path, None)
            if listed not in changes or State.same(*changes[listed]):
                changes[listed] = WRITTEN_INSIDE
    return changes


def on_disk(change_set: ChangeSet, access: Access, path: Path, *, otherwise: State) -> State:
    """Keeps a copy of what it finds. `otherwise` stands for a file that cannot be read."""
    if not access.may_read(path) or not access.workspace.is_dir():
        return otherwise
    try:
        state, content = disk.read_file(path)
    except OSError:
        return otherwise
    if content is not None and len(content) <= settings.ODA_COMPARE_BYTES and not state.same_bytes(otherwise):
        try:
            store.keep(change_set.owner_id, {state.digest: content})
        except DatabaseError as error:
            log.warning("workspace-changes: could not keep stored content: %s", error)
    return state
