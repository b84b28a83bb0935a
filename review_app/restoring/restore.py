"""Puts files back, and undoes that. A restore is written down first, so that its report is true however it ends."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from review_app.access import Access
from review_app.diffs import file_history
from review_app.errors import FileRefusal, Refusal
from review_app.models import HIDDEN_PARTS, Consent, FileWrite, GitPart, Restore, RestoredFile
from review_app.models.restores import ODAS_OWN
from review_app.repository.running import Git
from review_app.restoring import git_rewriting
from review_app.restoring.file_plan import current
from review_app.restoring.git_plan import access_to_git_folders
from review_app.restoring.git_rewriting import StateMover
from review_app.restoring.items import RestoreItem
from review_app.restoring.moves import CHANGED_SINCE_CHOSEN, Move
from review_app.restoring.rebuilding import Rebuilder
from review_app.restoring.rewriting import Rewriter
from review_app.restoring.selection import Selection
from review_app.state import State, path_key
from review_app.storage import checkouts, journal, store

NOT_TICKED = "not ticked"
EXPIRED = "this restore is more than 30 days old, and what it overwrote is no longer kept"


def prepare(
    owner_id: int,
    chat_key: UUID,
    items: Sequence[RestoreItem],
    selection: Selection,
    kind: Restore.Kind = Restore.Kind.RESTORE,
) -> Restore:
    """Writes down what `carry_out` will do, and what it will leave different."""
    chosen = selection.decide(items)
    files = []
    for item in items:
        reason = ""
        if item.key not in chosen or item.consent == Consent.IMPOSSIBLE:
            reason = item.reason or NOT_TICKED
        elif not chosen[item.key]:
            reason = CHANGED_SINCE_CHOSEN
        files += [_file_for(part, item, item.key in chosen, reason) for part in (item, *item.companions)]
    with store.holding():
        store.keep(owner_id, {item.target.digest: item.content for item in items if item.content})
        return save(Restore(owner_id=owner_id, chat_key=chat_key, kind=kind.value), files)


def _file_for(part: RestoreItem, row: RestoreItem, is_chosen: bool, reason: str) -> RestoredFile:
    return RestoredFile(
        path=part.path,
        name=part.name,
        seen=part.seen,
        target=part.target,
        new_folders=part.new_folders,
        git_part=part.git_part,
        is_safety_copy=part.is_safety_copy or part.is_git_state,
        bundle=path_key(row.path) if row.companions else "",
        detail=part.detail,
        consent=row.consent,
        chosen=is_chosen,
        reason=reason,
    )


def prepare_the_rest(restore: Restore) -> Restore:
    """For the files that a restore left although only Oda had changed them. One that changed since is skipped."""
    left = restore.files.filter(written=False, consent__in=ODAS_OWN)
    files = [_following(file, file.seen, file.target) for file in left.exclude(pk__in=made_up_for(restore))]
    if not files:
        raise Refusal("This restore has left nothing else that only Oda changed.")
    return save(Restore(owner_id=restore.owner_id, chat_key=restore.chat_key), files)


def prepare_anyway(file: RestoredFile, access: Access) -> Restore:
    """For one file that a restore or its undo skipped, whatever it holds now. That is stored first, like anything."""
    restore = file.restore
    if file.written and restore.expired:
        raise Refusal(EXPIRED)
    if not file.written and file.consent == Consent.IMPOSSIBLE:
        raise FileRefusal("bring back", file.name, "Oda has no copy to put in its place")
    if file.git_part:
        raise FileRefusal("bring back", file.name, "it may hold someone's commits by now; move it with git")
    halves = restore.files.filter(bundle=file.bundle, written=file.written, undone=False) if file.bundle else [file]
    files = []
    for half in halves:
        wanted = half.seen if half.written else half.target
        try:
            now, _ = current(access, half.path)
        except Refusal as refusal:
            raise FileRefusal("bring back", half.name, str(refusal)) from refusal
        if not now.same(wanted):
            files.append(_following(half, now, wanted))
    if not files:
        raise FileRefusal("bring back", file.name, "it already is as the kept copy")
    kind = Restore.Kind.RECOVER if file.written else Restore.Kind.RESTORE
    follow_up = Restore(owner_id=restore.owner_id, chat_key=restore.chat_key, kind=kind.value)
    follow_up.outside_checkout = restore.outside_checkout
    return save(follow_up, files)


def _following(file: RestoredFile, seen: State, target: State) -> RestoredFile:
    return RestoredFile(
        path=file.path,
        name=file.name,
        seen=seen,
        target=target,
        new_folders=file.new_folders,
        git_part=file.git_part,
        is_safety_copy=file.is_safety_copy,
        bundle=file.bundle,
        detail=file.detail,
        consent=file.consent,
        follows=file,
    )


def made_up_for(restore: Restore) -> QuerySet[RestoredFile, Any]:
    """The ids of its skipped files that a later restore has put back."""
    later = RestoredFile.objects.filter(follows__restore=restore, written=True, undone=False)
    return later.order_by().values_list("follows", flat=True)


def save(restore: Restore, files: list[RestoredFile]) -> Restore:
    """In short transactions, since a restore may name tens of thousands of files. Nothing refers to it until then."""
    restore.lease_token = checkouts.current_token()
    restore.save()
    for file in files:
        file.restore = restore
    for batch in store.batches(files):
        RestoredFile.objects.bulk_create(batch)
    return restore


def carry_out(restore: Restore, access: Access, git: Git) -> None:
    """A file that cannot be put back is skipped, with its reason in the report. A second call does nothing.

    `git` moves branches and the like, and must be confined as the chat's commands are.
    """
    with _leased(restore, access, f"a {restore.get_kind_display()}") as lease:
        if restore.finished:
            return
        files = restore.files.filter(reason="", written=False)
        moves = [Move(file, file.seen, file.target, file.new_folders) for file in files]
        _make(moves, restore, access, git, lease, undoing=False)
        restore.finished = timezone.now()
        restore.save(update_fields=["finished"])


def undo(restore: Restore, access: Access, git: Git) -> None:
    """Brings back what the restore overwrote. Files that an earlier undo had to skip are tried again."""
    with _leased(restore, access, "an undo") as lease:
        to_undo = restore.listed_files.filter(written=True, undone=False)
        files = list(to_undo.all())
        is_repeat = restore.undone
        if restore.expired:
            raise Refusal(EXPIRED)
        if not files and not restore.undo_begun:
            raise Refusal("this restore changed no files, so there is nothing to undo")
        restore.undo_begun = timezone.now()
        restore.undone = False
        restore.finished = restore.finished or restore.undo_begun  # One that was killed must not resume after this.
        restore.save(update_fields=["undo_begun", "undone", "finished"])
        in_git_folders = restore.files.filter(git_part__in=HIDDEN_PARTS, written=True, undone=False)
        _make(_moves_back(restore, [*files, *in_git_folders]), restore, access, git, lease, undoing=True)
        restore.undone = True
        restore.save(update_fields=["undone"])
        if is_repeat and to_undo.count() == len(files):
            left = "".join(f'; "{file.name}" was left alone: {file.undo_reason}' for file in files[:3])
            raise Refusal(f"this restore has already been undone{left}")


def _make(
    moves: list[Move], restore: Restore, access: Access, git: Git, lease: checkouts.CheckoutLease, *, undoing: bool
) -> None:
    """A git folder is there while its state moves: a restore rebuilds it first, and an undo removes it last."""
    of_folders = [move for move in moves if move.file.git_part in (GitPart.FOLDER, *HIDDEN_PARTS)]
    of_state = [move for move in moves if move.file.git_part == GitPart.STATE]
    of_files = [move for move in moves if not move.file.git_part]
    rebuilder = Rebuilder(restore, access_to_git_folders(access), lease, undoing=undoing)
    if not undoing:
        rebuilder.rebuild(of_folders)
    Rewriter(restore, access, lease, undoing=undoing).run(of_files)
    StateMover(restore, access, lease, undoing=undoing).run(of_state, git)
    if undoing:
        rebuilder.rebuild(of_folders)


def _moves_back(restore: Restore, files: list[RestoredFile]) -> list[Move]:
    made_folders = _writes_of(restore).filter(is_undo=False, new_folders__gt=0).values_list("path", "new_folders")
    made = {folder for path, count in made_folders for folder in path.parents[:count]}
    return [Move(file, file.target, file.seen, file_history.count_made_above(file.path, made)) for file in files]


def finish_abandoned() -> list[Restore]:
    """Finishes the reports of the restores and undos whose owner died. Nothing more is written to their files."""
    live = checkouts.live_leases().values("lease_token")
    abandoned = list(Restore.objects.filter(lease_token__isnull=False).exclude(lease_token__in=live))
    for restore in abandoned:
        _settle(restore)
        unclaimed = Restore.objects.filter(pk=restore.pk, lease_token=restore.lease_token)
        unclaimed.update(lease_token=None, finished=restore.finished or timezone.now())
    return abandoned


@contextmanager
def _leased(restore: Restore, access: Access, purpose: str) -> Iterator[checkouts.CheckoutLease]:
    with checkouts.held(access.workspace, purpose) as lease:
        _settle(restore)
        row = Restore.objects.filter(pk=restore.pk)
        row.update(lease_token=lease.token)
        restore.refresh_from_db()
        try:
            yield lease
        finally:
            # One that failed in mid-batch keeps its token, so that `finish_abandoned` settles that batch.
            if not _writes_of(restore).filter(landed=None).exists():
                row.filter(lease_token=lease.token).update(lease_token=None)
            restore.lease_token = None


def _settle(restore: Restore) -> None:
    git_rewriting.settle(_writes_of(restore))
    journal.settle(_writes_of(restore))


def _writes_of(restore: Restore) -> QuerySet[FileWrite]:
    return FileWrite.objects.filter(restored_file__restore=restore)
