"""Every write that Oda makes. The bytes it replaces and a row that says so are safe on disk before the file changes.

A write takes three calls: `commit` saves its row, `put` changes the file, and `mark_landed` confirms that.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from review_app.access import Access
from review_app.errors import Code, FileRefusal, Refusal
from review_app.models import FileWrite, RestoredFile
from review_app.state import path_key
from review_app.storage import checkouts, disk, store
from review_app.storage.files import display, explained
from review_app.storage.locks import path_lock

log = logging.getLogger(__name__)


class Stale(FileRefusal):
    code = Code.STALE

    def __init__(self, name: str) -> None:
        super().__init__("write", name, "file changed since it was read")


@contextmanager
def exclusive(access: Access, path: Path) -> Iterator[None]:
    """Makes the caller the only one of Oda's writers at `path`, if it may write there."""
    disk.check_allowed(access, path)
    with explained(access, path, "write"), path_lock(path):
        _settle_path(path)
        yield


def commit(entries: Sequence[FileWrite], access: Access, contents: dict[str, bytes]) -> None:
    """`contents` has both sides of each write by digest, where there are any to keep."""
    if not entries:
        return
    limit = settings.ODA_RESTORE_BYTES
    to_store = {digest: content for digest, content in contents.items() if digest and len(content) <= limit}
    try:
        with store.holding():
            store.keep(entries[0].owner_id, to_store)
            with _durably():
                FileWrite.objects.bulk_create(entries)
    except DatabaseError as error:
        log.warning("workspace-changes: could not keep stored content: %s", error)
        cause = f"Oda could not store a copy to restore it from ({error}); nothing was changed"
        raise FileRefusal("write", display(access.workspace, entries[0].path), cause) from error


def put(entry: FileWrite, access: Access, content: bytes | None) -> None:
    """Makes a committed write come true, or takes its row back. None deletes. The caller holds the path's lock."""

    def still_as_seen() -> None:
        # The lock keeps out Oda's writers only, and an editor may have saved while the journal was being flushed.
        now, _ = disk.read(entry.path, hash_any_size=True)
        if not now.same_bytes(entry.before):
            raise Stale(display(access.workspace, entry.path))

    try:
        disk.put(access, entry.path, content, entry.after.mode, last_check=still_as_seen)
    except (OSError, Refusal):
        for folder in entry.path.parents[: entry.new_folders]:
            disk.remove_if_empty(access, folder)
        entry.delete()
        raise


def mark_landed(entries: Sequence[FileWrite]) -> None:
    """No row says that a write landed while a power cut could still take it back."""
    for folder in {entry.path.parent for entry in entries}:
        disk.flush_folder(folder)
    try:
        _confirm(entries, timezone.now())
    except DatabaseError:
        log.exception("workspace-changes: could not confirm a write; the next look at the file will")


def settle(entries: QuerySet[FileWrite]) -> None:
    """Finds out whether the writes of a killed process reached the disk. A live writer is waited for, or left alone."""
    for path in set(entries.filter(landed=None).values_list("path", flat=True)):
        with path_lock(path):
            _settle_path(path)


def _settle_path(path: Path) -> None:
    # A restore commits a whole batch before it takes each path's lock, so only its lease shows that it is alive.
    live = checkouts.live_leases().values("lease_token")
    pending = FileWrite.objects.filter(key=path_key(path), landed=None)
    for entry in pending.exclude(restored_file__restore__lease_token__in=live):
        disk.discard_staged(path)
        if _is_untouched(entry):
            entry.delete()
        else:
            # When in doubt the row stays: it holds the earlier bytes, and whoever uses it checks the hash first.
            _confirm([entry], F("created"))


def _is_untouched(entry: FileWrite) -> bool:
    try:
        now, _ = disk.read(entry.path, hash_any_size=True)
    except NotADirectoryError:
        return not entry.before.exists
    except OSError:
        return False
    if now.is_file or now.is_link:
        return now.same(entry.before)
    return not entry.before.exists


def _confirm(entries: Sequence[FileWrite], landed: object) -> None:
    restored = [entry.restored_file_id for entry in entries if entry.restored_file_id and not entry.is_undo]
    undone = [entry.restored_file_id for entry in entries if entry.restored_file_id and entry.is_undo]
    with transaction.atomic():
        FileWrite.objects.filter(pk__in=[entry.pk for entry in entries]).update(landed=landed)
        RestoredFile.objects.filter(pk__in=restored).update(written=True)
        RestoredFile.objects.filter(pk__in=undone).update(undone=True)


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
