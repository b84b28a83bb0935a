"""Joins a worktree's rows to the working out of its chat's work."""

import logging
from collections import defaultdict
from pathlib import Path

from django.db.models import Q, QuerySet

from review_app.errors import Refusal
from review_app.fields import storable
from review_app.git import baseline, trees, worktrees
from review_app.git.baseline import Origin, Work
from review_app.git.merging import FileContent
from review_app.models import Restore, RestoredFile
from review_app.repository import refs
from review_app.repository.running import Git
from review_app.state import State
from sessions_app.models import MergeBase, Session, Version, Worktree
from sessions_app.sandbox.git import git_in_worktree

logger = logging.getLogger(__name__)


def work_of(chat: Session, version: Version | None = None) -> Work:
    assert chat.worktree
    return work_in(git_in_worktree(chat), chat.worktree, version or chat.current_version())


def work_in(git: Git, worktree: Worktree, version: Version | None) -> Work:
    merges = worktree.merge_bases.none()
    if version:
        # A rewind may have taken the folder's side out of the worktree again, which must not count as deleting it.
        on_path = version.path_entries().exclude(restore=None).order_by().values("restore")
        merges = worktree.merge_bases.filter(restore__kind=Restore.Kind.MERGE, restore__in=on_path)
    given = {Path(name): State(*state) for name, state in worktree.start_ignored.items()}
    origin = Origin(worktree.base_branch, worktree.base_commit, worktree.start_tree, given, _standing(merges))
    return baseline.work_in(git, origin)


def applied_from(worktree: Worktree) -> dict[Path, list[FileContent]]:
    return _standing(worktree.merge_bases.filter(restore__kind=Restore.Kind.APPLY))


def _standing(rows: QuerySet[MergeBase]) -> dict[Path, list[FileContent]]:
    brought_back = RestoredFile.objects.filter(restore__kind=Restore.Kind.RECOVER, written=True, undone=False)
    stands = Q(file__written=True, file__undone=False) & ~Q(file__follow_ups__in=brought_back)
    found = defaultdict(list)
    for row in rows.filter(Q(file=None) | stands).order_by("pk").iterator(100):
        found[row.name].append(FileContent(row.mode, row.content))
    return dict(found)


def add_set_up(chat: Session, before: Work) -> None:
    """Add to the baseline what has changed since `before`, but for files that were the chat's work by then."""
    worktree = chat.worktree
    assert worktree
    after = work_of(chat)
    names = {change.name for change in after.changes} - {change.name for change in before.changes}
    if names:
        worktree.start_tree = trees.with_files(after.git, worktree.start_tree, names, source=worktree.root)
        worktrees.pin_start(after.git, worktree.root, worktree.base_commit, worktree.start_tree)
    worktree.start_ignored |= {str(name): state for name, state in after.ignored.items() if name not in before.ignored}
    worktree.save(update_fields=["start_tree", "start_ignored"])


def measure(chat: Session) -> None:
    """Store the size of the chat's work, for the sidebar. The caller announces the chat afterwards."""
    worktree = chat.worktree
    if worktree is None:
        return
    try:
        work = work_of(chat.main_chat)
    except (Refusal, OSError) as problem:
        logger.warning("could not measure the change in %s: %s", worktree.root, problem)
        return
    row = Worktree.objects.filter(pk=worktree.pk)
    row.update(
        changed_files=len(work.changes) + len(work.ignored),
        added=sum(change.added for change in work.changes),
        removed=sum(change.removed for change in work.changes),
    )
    found = refs.read(worktree.root)
    if found.branch and worktree.branch not in found.branches:
        row.update(branch=storable(found.branch), takes_title=False)  # It was renamed with git.
