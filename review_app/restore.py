"""Puts files back, and undoes that. Each write is checked against the hash that the person saw, and journalled."""

from collections.abc import Collection, Sequence
from pathlib import Path
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from review_app import disk, journal, store
from review_app.access import Access
from review_app.errors import Refusal
from review_app.locks import restore_lock
from review_app.models import ChangeSet, FileWrite, Restore, RestoredFile
from review_app.restore_plan import RETIRED, Item, current, file_part, plan, preview

__all__ = ["Item", "carry_out", "plan", "prepare", "preview", "undo"]


CHANGED_SINCE_CHOSEN = "changed outside Oda after it was chosen"
CHANGED_SINCE_RESTORE = "changed since the restore"
ALREADY_UNDONE = "this restore has already been undone"


def prepare(
    owner_id: int,
    chat_key: UUID,
    change_sets: Sequence[ChangeSet],
    access: Access,
    keys: Collection[str],
    *,
    report_unticked: bool = False,
) -> Restore:
    """Writes down what `carry_out` will do for the items with these keys. The workspace is only read."""
    chosen = {file_part(key): key for key in keys}
    files = []
    for item in plan(chat_key, change_sets, access):
        key = chosen.get(file_part(item.key))
        if key:
            reason = item.reason if not item.action else "" if key == item.key else CHANGED_SINCE_CHOSEN
        elif item.group == 1 and not item.ticked and (chosen or report_unticked):
            reason = item.reason
        else:
            continue
        file = RestoredFile(path=item.path, name=item.name, seen=item.seen, target=item.target, reason=reason)
        file.new_folders = item.new_folders
        files.append(file)
    return save(Restore(owner_id=owner_id, chat_key=chat_key), files)


def save(restore: Restore, files: list[RestoredFile]) -> Restore:
    with transaction.atomic():
        restore.save()
        for file in files:
            file.restore = restore
        RestoredFile.objects.bulk_create(files)
    return restore


def carry_out(restore: Restore, access: Access) -> None:
    """A file that cannot be put back is skipped, with its reason in the report. A second call does nothing."""
    with restore_lock(restore.pk):
        _refresh(restore)
        if restore.finished:
            return
        _move_all(restore, access, list(restore.files.filter(reason="", written=False)), undoing=False)
        restore.finished = timezone.now()
        restore.save(update_fields=["finished"])


def undo(restore: Restore, access: Access) -> None:
    """Brings back what the restore overwrote. Files that an earlier undo had to skip are tried again."""
    with restore_lock(restore.pk):
        _refresh(restore)
        files, again = list(restore.files.filter(written=True, undone=False)), restore.undone
        if restore.expired:
            raise Refusal("this restore is more than 30 days old, and what it overwrote is no longer kept")
        if not files and not restore.undo_begun:
            raise Refusal("this restore changed no files, so there is nothing to undo")
        restore.undo_begun, restore.undone = timezone.now(), False
        restore.finished = restore.finished or restore.undo_begun  # One that was killed must not resume after this.
        restore.save(update_fields=["undo_begun", "undone", "finished"])
        _move_all(restore, access, files, undoing=True)
        restore.undone = True
        restore.save(update_fields=["undone"])
        if again and restore.files.filter(written=True, undone=False).count() == len(files):
            left = "".join(f'; "{file.name}" was left alone: {file.undo_reason}' for file in files[:3])
            raise Refusal(ALREADY_UNDONE + left)


def _refresh(restore: Restore) -> None:
    journal.settle(FileWrite.objects.filter(restored_file__restore=restore))
    restore.refresh_from_db()


def _move_all(restore: Restore, access: Access, files: list[RestoredFile], *, undoing: bool) -> None:
    made_folders: set[Path] = set()
    for file in files:
        try:
            entry = _move(restore, access, file, undoing=undoing)
        except Refusal as refusal:
            reason = CHANGED_SINCE_RESTORE if undoing else CHANGED_SINCE_CHOSEN
            if not isinstance(refusal, journal.Stale):
                reason = str(refusal).removeprefix(f'cannot write "{file.name}": ')
            column = "undo_reason" if undoing else "reason"
            setattr(file, column, reason)
            file.save(update_fields=[column])
        else:
            if not entry.after.exists:
                count = file.writes.filter(is_undo=False)[0].new_folders if undoing else file.new_folders
                made_folders.update(file.path.parents[:count])
    for folder in sorted(made_folders, reverse=True):
        disk.remove_if_empty(access, folder)


def _move(restore: Restore, access: Access, file: RestoredFile, *, undoing: bool) -> FileWrite:
    expected, wanted = (file.target, file.seen) if undoing else (file.seen, file.target)
    content = store.fetch(restore.owner_id, wanted)
    if content is None:
        raise Refusal(RETIRED)
    with journal.exclusive(access, file.path):
        now, old = current(access, file.path)
        if not now.same_bytes(expected):
            raise journal.Stale(file.name)
        entry = FileWrite(
            owner_id=restore.owner_id,
            chat_key=restore.chat_key,
            restored_file=file,
            is_undo=undoing,
            path=file.path,
            before=now,
            # Unless the mode is part of what is being put back, it stays as it now is.
            after=wanted._replace(mode=now.mode) if wanted.mode == expected.mode else wanted,
        )
        journal.apply(entry, access, old, content if wanted.exists else None)
    return entry
