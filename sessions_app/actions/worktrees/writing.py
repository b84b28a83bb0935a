"""Writes the files of an apply or a merge: all of them or, after any failure, none."""

import shutil
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from django.db import DatabaseError
from django.template.defaultfilters import pluralize

from review_app.errors import Refusal
from review_app.git import apply_plan
from review_app.git.apply_plan import CheckoutFiles, Write
from review_app.git.merging import FileContent
from review_app.models import Restore
from review_app.restoring import restore as restoring
from review_app.visible import first_of
from sessions_app import record
from sessions_app.actions.files import restores
from sessions_app.models import MergeBase, Session, Version, Worktree
from sessions_app.models.payloads import NoteKind
from sessions_app.runner import checkouts, turns
from sessions_app.sandbox.git import git_for_restores

DOING = "applying its changes"
NAMED = 10
# A small file takes a whole block.
BLOCK_BYTES = 4096


class Shared(NamedTuple):
    """A file as the worktree and the folder have it in common once it is written."""

    name_in_worktree: Path
    written_as: Path
    file: FileContent


def worktree_of(chat: Session) -> Worktree:
    if chat.worktree is None:
        raise Refusal("This chat works in the workspace's own folder, so its changes are there already.")
    if chat.parent_id:
        raise Refusal("A helper chat has no changes of its own. Apply those of the chat that started it.")
    return chat.worktree


@contextmanager
def all_or_nothing(version: Version, restore: Restore) -> Iterator[None]:
    """Hold the worktree, and the folder if the restore writes there. If the block fails, its writes are taken back."""
    chat = version.session
    worktree_of(chat)
    purpose = "an apply" if restore.kind == Restore.Kind.APPLY else "a merge"
    try:
        with ExitStack() as held:
            held.enter_context(checkouts.held_alone(chat, DOING, purpose))
            if restore.outside_checkout:
                folder = restores.access_to_workspace(chat).workspace
                held.enter_context(checkouts.held_against_other_chats(chat, purpose, folder))
            restoring.finish_abandoned()
            yield
    except (Refusal, DatabaseError, OSError, KeyboardInterrupt) as failure:
        # This comes after the leases, since one that lapsed while the machine slept must be taken anew.
        if restore.pk is None:
            raise
        refusal = (
            failure
            if isinstance(failure, Refusal)
            else Refusal(f"Oda could not go on: {str(failure) or 'it was interrupted'}.")
        )
        refusal.args = (f"{refusal} {_take_back(version, restore)}",)
        raise refusal from failure.__cause__


def _take_back(version: Version, restore: Restore) -> str:
    """Undo what the restore has written, and return the sentences that say how things stand."""
    with suppress(Refusal, DatabaseError, OSError):
        restoring.finish_abandoned()
        restores.undo(version, restore)
    changed = restore.files.filter(written=True, undone=False)
    # A write that could not be confirmed may have reached the disk all the same.
    changed |= restore.files.filter(writes__isnull=False, writes__landed=None, written=False)
    names = list(changed.distinct().values_list("name", flat=True))
    if not names:
        return "Nothing changed."
    total = restore.files.filter(chosen=True).count()
    return (
        f"{len(names):,} of {total:,} files stay{pluralize(len(names), 's,')} changed: "
        f"{', '.join(first_of(names, NAMED))}. Remove the cause, such as a full disk. Then try again for the rest, or "
        f"take these back with Undo in the chat, or with: oda undo {version.session.short_id}"
    )


def write(
    version: Version,
    restore: Restore,
    side: CheckoutFiles,
    writes: Sequence[Write],
    shared: Sequence[Shared],
    left_out: Mapping[Path, str],
) -> None:
    """Write the files, inside `all_or_nothing`."""
    chat = version.session
    _require_room(side.root, writes)
    restore.owner_id = chat.owner_id
    restore.chat_key = chat.pk
    files = apply_plan.prepare(restore, side, writes, left_out)
    rows = []
    for name, written_as, base in shared:
        row = MergeBase(worktree=worktree_of(chat), restore=restore, file=files.get(written_as), name=name)
        row.mode = base.mode
        row.compressed = zlib.compress(base.content, 1)
        rows.append(row)
    MergeBase.objects.bulk_create(rows, batch_size=100)
    with record.locked(chat):
        turns.require_idle(chat, DOING)
        restores.note(version, restore, NoteKind(restore.kind))
    with restores.shown_afterwards(chat):
        restoring.carry_out(restore, side.access, git_for_restores(side.access))
    if failed := restore.files.filter(chosen=True, written=False).first():
        raise Refusal(f'"{failed.name}" could not be written: {failed.why_not_written}.')


def _require_room(root: Path, writes: Sequence[Write]) -> None:
    """Refuse what the disk cannot take, since taking files back needs room too."""
    growth = sum(max(len(write.after.content) - len(write.before.content), 0) + BLOCK_BYTES for write in writes)
    largest = max((len(side.content) for write in writes for side in (write.before, write.after)), default=0)
    if shutil.disk_usage(root).free < growth + largest:
        raise Refusal("The disk is too full for these files. Nothing changed. Free some space, then try again.")
