"""Every write that Oda makes. The bytes it replaces and a row that says so are safe on disk before the file changes."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from review_app import card, disk, store
from review_app.access import Access
from review_app.errors import Refusal
from review_app.files import NotRegular, display, explained
from review_app.locks import path_lock, recording_lock
from review_app.models import ChangeSet, FileWrite, RestoredFile
from review_app.state import State, path_key

log = logging.getLogger(__name__)


class Stale(Refusal):
    def __init__(self, name: str) -> None:
        super().__init__(f'cannot write "{name}": file changed since it was read')


def write(
    change_set: ChangeSet, access: Access, path: Path, content: bytes, *, expected: str | None, step_key: int
) -> None:
    """One file step's write. `expected` is the digest that the caller saw on disk, or None if there was no file."""
    path = Path(os.path.realpath(path))
    with recording_lock(change_set.pk, shared=True), exclusive(access, path):
        before, old = disk.look(path, hash_any_size=True)
        if before.exists and not before.is_file:
            raise NotRegular
        if before.digest != (expected or ""):
            raise Stale(display(access.workspace, path))
        entry = FileWrite(
            owner_id=change_set.owner_id,
            chat_key=change_set.chat_key,
            change_set=change_set,
            step_key=step_key,
            path=path,
            before=before,
            after=State.of(content, before.mode or disk.NEW_FILE),
        )
        apply(entry, access, old, content)
        _update_finished_card(change_set, access, entry)


@contextmanager
def exclusive(access: Access, path: Path) -> Iterator[None]:
    """Makes the caller the only one of Oda's writers at `path`, if it may write there."""
    disk.check_allowed(access, path)
    with explained(access, path, "write"), path_lock(path):
        _settle_path(path)
        yield


def apply(entry: FileWrite, access: Access, old: bytes | None, new: bytes | None) -> None:
    """Saves `entry` and makes it come true, inside `exclusive`. The file holds `old`; None for `new` deletes."""
    entry.key, entry.new_folders = path_key(entry.path), disk.check_allowed(access, entry.path)
    name = display(access.workspace, entry.path)
    sides = {entry.before.digest: old, entry.after.digest: new}
    limit = settings.ODA_RESTORE_BYTES
    try:
        with store.holding():
            store.keep(entry.owner_id, {k: v for k, v in sides.items() if v is not None and len(v) <= limit})
            with _durably():
                entry.save()
    except DatabaseError as error:
        log.warning("workspace-changes: could not keep stored content: %s", error)
        raise Refusal(
            f'cannot write "{name}": Oda could not store a copy to restore it from ({error}); nothing was changed'
        ) from error

    def still_as_seen() -> None:
        # The lock keeps out Oda's writers only, and an editor may have saved while the journal was being flushed.
        if not disk.look(entry.path, hash_any_size=True)[0].same_bytes(entry.before):
            raise Stale(name)

    try:
        disk.put(access, entry.path, new, entry.after.mode, last_check=still_as_seen)
    except (OSError, Refusal):
        entry.delete()
        raise
    try:
        _mark_landed(entry)
    except DatabaseError:
        log.exception("workspace-changes: could not confirm a write; the next look at the file will")


def settle(entries: QuerySet[FileWrite]) -> None:
    """Finds out whether the writes of a killed process reached the disk. A live writer is waited for."""
    for path in set(entries.filter(landed=None).values_list("path", flat=True)):
        with path_lock(path):
            _settle_path(path)


def _settle_path(path: Path) -> None:
    for entry in FileWrite.objects.filter(key=path_key(path), landed=None):
        disk.discard_staged(path)
        try:
            now = disk.look(path, hash_any_size=True)[0]
        except OSError:
            now = None
        if now and now.same(entry.before):
            entry.delete()
        else:
            # When in doubt the row stays: it holds the earlier bytes, and whoever uses it checks the hash first.
            _mark_landed(entry, killed=True)


def _mark_landed(entry: FileWrite, *, killed: bool = False) -> None:
    entry.landed = entry.created if killed else timezone.now()
    with transaction.atomic():
        entry.save(update_fields=["landed"])
        if entry.restored_file_id:
            outcome = {"undone": True} if entry.is_undo else {"written": True}
            RestoredFile.objects.filter(pk=entry.restored_file_id).update(**outcome)


def _update_finished_card(change_set: ChangeSet, access: Access, entry: FileWrite) -> None:
    try:
        if finished := ChangeSet.objects.filter(pk=change_set.pk).exclude(finished=None).first():
            card.add_late_write(finished, access, entry)
    except DatabaseError as error:
        log.warning("workspace-changes: durable summaries unavailable: %s", error)


@contextmanager
def _durably() -> Iterator[None]:
    """SQLite normally flushes at checkpoints only. A full flush of its log also covers the commits before this one."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA synchronous").fetchone()
        cursor.execute("PRAGMA synchronous=FULL")
        try:
            yield
        finally:
            cursor.execute(f"PRAGMA synchronous={usual:d}")
