"""Follows a workspace to its new place, so that its chats' cards and restores go on working there."""

from collections.abc import Collection
from pathlib import Path
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from review_app.models import ChangedFile, ChangeSet, FileWrite, RestoredFile, SafetyCopy, SeenChange
from review_app.recording.safety.extent import key_of
from review_app.repository import layout
from review_app.state import path_key


@transaction.atomic
def follow_move(chat_keys: Collection[UUID], old: Path, new: Path) -> None:
    change_sets = ChangeSet.objects.filter(chat_key__in=chat_keys)
    roots = {root for root in change_sets.values_list("root", flat=True) if root}
    old_top, new_top = _what_moved(old, new, roots)
    for change_set in change_sets:
        change_set.workspace = _moved(change_set.workspace, old_top, new_top)
        change_set.root = change_set.root and _moved(change_set.root, old_top, new_top)
        change_set.save(update_fields=["workspace", "root"])
    _move_rows(ChangedFile.objects.filter(change_set__in=change_sets), old_top, new_top)
    _move_rows(SeenChange.objects.filter(change_set__in=change_sets), old_top, new_top)
    in_git = SeenChange.objects.filter(change_set__in=change_sets).exclude(git_root=None)
    for git_root in filter(None, set(in_git.values_list("git_root", flat=True))):
        in_git.filter(git_root=git_root).update(git_root=_moved(git_root, old_top, new_top))
    SafetyCopy.objects.filter(checkout_key=key_of(old)).update(checkout_key=key_of(new))
    _move_rows(FileWrite.objects.filter(chat_key__in=chat_keys), old_top, new_top)
    _move_rows(RestoredFile.objects.filter(restore__chat_key__in=chat_keys), old_top, new_top, has_key=False)


def _what_moved(old: Path, new: Path, roots: set[Path]) -> tuple[Path, Path]:
    """A workspace in a subfolder may have moved together with its repository."""
    for root in roots:
        if root not in old.parents or root.exists():
            continue
        inside = old.relative_to(root).parts
        if new.parts[-len(inside) :] == inside and layout.is_root(new.parents[len(inside) - 1]):
            return root, new.parents[len(inside) - 1]
    return old, new


def _move_rows(rows: QuerySet[Any], old: Path, new: Path, *, has_key: bool = True) -> None:
    moved = list(rows.only("path"))
    for row in moved:
        row.path = _moved(row.path, old, new)
        row.key = path_key(row.path)
    rows.model.objects.bulk_update(moved, ["path", "key"] if has_key else ["path"], batch_size=200)


def _moved(path: Path, old: Path, new: Path) -> Path:
    return new / path.relative_to(old) if path.is_relative_to(old) else path
