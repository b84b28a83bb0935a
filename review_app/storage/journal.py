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
from review_app.storage import checkouts, copies, disk, store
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


def commit(writes: Sequence[FileWrite], access: Access, contents: dict[str, bytes]) -> None:
    """Stores `contents` and saves the rows. A replaced file that is not among the contents is copied from the disk."""
    if not writes:
        return
    limit = settings.ODA_RESTORE_BYTES
    to_store = {digest: content for digest, content in contents.items() if digest and len(content) <= limit}
    try:
        with store.holding():
            store.keep(writes[0].owner_id, to_store)
            _copy_replaced([write for write in writes if write.before.is_file and write.before.digest not in to_store])
            with _durably():
                FileWrite.objects.bulk_create(writes)
    except (DatabaseError, OSError) as error:
        log.warning("workspace-changes: could not keep stored content: %s", error)
        cause = f"Oda could not store a copy to restore it from ({error}); nothing was changed"
        raise FileRefusal("write", display(access.workspace, writes[0].path), cause) from error


def _copy_replaced(writes: Sequence[FileWrite]) -> None:
    if not writes:
        return
    stored = copies.pin(writes[0].owner_id, [write.before.digest for write in writes])
    for write in writes:
        if write.before.digest in stored:
            continue
        if copies.size_on_disk(write.path.lstat()) > copies.room_on_disk():
            raise OSError("the disk is nearly full")
        copy = copies.make(write.owner_id, write.path, write.before.digest)
        # If the file has changed since, the copy holds that, and the check before the write calls the write off.
        copy.digest = copies.state_of(copy).digest
        copies.save([copy])


def put(write: FileWrite, access: Access, content: disk.Content, *, even_read_only: bool = False) -> None:
    """Makes a committed write come true, or takes its row back. None deletes. The caller holds the path's lock."""

    def still_as_seen() -> None:
        # The lock keeps out Oda's writers only, and an editor may have saved while the journal was being flushed.
        now, _ = disk.read(write.path, most=0)
        if not now.same_bytes(write.before):
            raise Stale(display(access.workspace, write.path))

    try:
        disk.put(access, write.path, content, write.after.mode, last_check=still_as_seen, even_read_only=even_read_only)
    except (OSError, Refusal):
        for folder in write.path.parents[: write.new_folders]:
            disk.remove_if_empty(access, folder)
        write.delete()
        raise


def mark_landed(writes: Sequence[FileWrite]) -> None:
    """No row says that a write landed while a power cut could still take it back."""
    for folder in {write.path.parent for write in writes}:
        disk.flush_folder(folder)
    try:
        _confirm(writes, timezone.now())
    except DatabaseError:
        log.exception("workspace-changes: could not confirm a write; the next look at the file will")


def settle(writes: QuerySet[FileWrite]) -> None:
    """Finds out whether the writes of a killed process reached the disk. A live writer is waited for, or left alone."""
    for path in set(writes.filter(landed=None).values_list("path", flat=True)):
        with path_lock(path):
            _settle_path(path)


def _settle_path(path: Path) -> None:
    # A restore commits a whole batch before it takes each path's lock, so only its lease shows that it is alive.
    live = checkouts.live_leases().values("lease_token")
    pending = FileWrite.objects.filter(key=path_key(path), landed=None)
    for write in pending.exclude(restored_file__restore__lease_token__in=live):
        disk.discard_staged(path)
        if _is_untouched(write):
            write.delete()
        else:
            # When in doubt the row stays: it holds the earlier bytes, and whoever uses it checks the hash first.
            _confirm([write], F("created"))


def _is_untouched(write: FileWrite) -> bool:
    if write.before.is_git_state or write.after.is_git_state:
        return False  # It is no file. `restoring` has asked git, and taken back the rows that did not land.
    try:
        now = disk.state_of(write.path)
    except OSError:
        return False
    return now.same(write.before)


def _confirm(writes: Sequence[FileWrite], landed: object) -> None:
    restored = [write.restored_file_id for write in writes if write.restored_file_id and not write.is_undo]
    undone = [write.restored_file_id for write in writes if write.restored_file_id and write.is_undo]
    with transaction.atomic():
        FileWrite.objects.filter(pk__in=[write.pk for write in writes]).update(landed=landed)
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
