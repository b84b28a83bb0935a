"""A file step's write: journalled, and on its turn's card even if that turn has ended."""

import logging
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError

from review_app.access import Access
from review_app.models import ChangeSet, FileWrite
from review_app.recording import card
from review_app.state import State, path_key
from review_app.storage import disk, journal
from review_app.storage.files import NotRegular, display, real_path
from review_app.storage.locks import recording_lock

log = logging.getLogger(__name__)


def write_for_step(
    change_set: ChangeSet, access: Access, path: Path, content: bytes, *, expected: str | None, step_key: int
) -> None:
    """`expected` is the digest that the caller saw on disk, or None if there was no file."""
    path = real_path(access, path)
    with recording_lock(change_set.pk, shared=True), journal.exclusive(access, path):
        before, old = disk.read(path, most=settings.ODA_RESTORE_BYTES)
        if before.exists and not before.is_file:
            raise NotRegular
        if before.digest != (expected or ""):
            raise journal.Stale(display(access.workspace, path))
        write = FileWrite(
            owner_id=change_set.owner_id,
            chat_key=change_set.chat_key,
            change_set=change_set,
            step_key=step_key,
            path=path,
            key=path_key(path),
            new_folders=disk.check_allowed(access, path),
            before=before,
            after=State.of(content, before.mode or disk.NEW_FILE),
        )
        contents = {write.after.digest: content}
        if old is not None:
            contents[before.digest] = old
        journal.commit([write], access, contents)
        journal.put(write, access, content)
        journal.mark_landed([write])
        _update_finished_card(change_set, access, write)


def _update_finished_card(change_set: ChangeSet, access: Access, write: FileWrite) -> None:
    try:
        finished = ChangeSet.objects.filter(pk=change_set.pk).exclude(finished=None).first()
        if finished:
            card.add_late_changes(finished, access, [write])
    except DatabaseError as error:
        log.warning("workspace-changes: durable summaries unavailable: %s", error)
