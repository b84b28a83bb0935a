"""Apply to my folder: brings what a worktree chat changed into the workspace's own folder."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from django.db.models import Q

from review_app.errors import Refusal
from review_app.git import applying
from review_app.git.applying import ApplyItem, ApplyPlan, CheckoutFiles, Write
from review_app.git.merging import FileContent
from review_app.models import Report, Restore, RestoredFile
from review_app.repository import branch_state
from review_app.repository.layout import find_root
from review_app.restoring import restore as restoring
from review_app.visible import first_of
from sessions_app import record
from sessions_app.actions.conversation import queue
from sessions_app.actions.files import restores
from sessions_app.models import MergeBase, Mode, Session, Version, Worktree
from sessions_app.models.payloads import NoteKind
from sessions_app.runner import checkouts, turns
from sessions_app.sandbox.git import git_for_restores, git_in_worktree
from sessions_app.sandbox.policy import chat_access

DOING = "applying its changes"
NAMED_CONFLICTS = 30


class Conflicts(Refusal):
    def __init__(self, items: list[ApplyItem]) -> None:
        self.files = [(item.shown, item.conflict.reason) for item in items if item.conflict]
        listed = _listed([f"{name}: {reason}" for name, reason in self.files])
        super().__init__(f"Nothing was applied, because these files conflict with your folder:\n{listed}")


def plan(version: Version) -> ApplyPlan:
    """Work out what an apply would do. Nothing is written."""
    chat = version.session
    worktree = _worktree_of(chat)
    in_worktree = CheckoutFiles(worktree.root, chat_access(chat, Mode.WORKSPACE_WRITE))
    folder_access = restores.access_to_workspace(chat)
    root = find_root(folder_access)
    if root is None:
        raise Refusal(f"{folder_access.workspace} is no longer a git repository. Put its .git folder back.")
    branch_state.require_settled(root)
    branch_state.require_settled(worktree.root)
    bases = _standing_bases(version, worktree)
    in_folder = CheckoutFiles(root, folder_access)
    try:
        return applying.plan(git_in_worktree(chat), worktree.start_tree, bases, in_worktree, in_folder)
    except OSError as error:
        raise Refusal(f"The changes could not be read: {error.strerror}. Nothing was changed.") from error


def apply(version: Version, fingerprint: str = "", winners: Mapping[str, str] | None = None) -> Report:
    """Apply all or nothing; with a preview's fingerprint, only what that showed. `winners` settles its conflicts."""
    chat = version.session
    folder = restores.access_to_workspace(chat).workspace
    with _alone_in_worktree(chat), checkouts.held_against_other_chats(chat, "an apply", folder):
        found = plan(version)
        if fingerprint and fingerprint != found.fingerprint:
            raise Refusal("Files have changed since this preview, so nothing was applied. Open it again.")
        if winners:
            found.settle(winners)
        if found.conflicts:
            raise Conflicts(found.conflicts)
        if not found.writes:
            return Report(skipped=found.left_out_shown)
        restore = Restore(kind=Restore.Kind.APPLY.value, outside_checkout=True)
        writes = [Write(item.name, item.in_folder, item.result) for item in found.writes]
        bases = {item.name: item.in_worktree for item in found.items}
        _write_all(version, restore, found.folder, writes, bases, found.left_out)
    return restore.report()


def hand_conflicts_to_agent(version: Version) -> None:
    """Puts both sides into the worktree's files, between markers, and asks the agent to resolve them."""
    chat = version.session
    with _alone_in_worktree(chat):
        found = plan(version)
        if not found.conflicts:
            raise Refusal("Nothing conflicts any more. Open the preview again.")
        writes = []
        bases = {}
        for item in found.conflicts:
            if item.conflict and item.conflict.marked is not None:
                marked = FileContent(item.in_worktree.mode, item.conflict.marked)
                writes.append(Write(item.name, item.in_worktree, marked))
                bases[item.name] = item.in_folder
        if writes:
            _write_all(version, Restore(kind=Restore.Kind.MERGE.value), found.worktree, writes, bases, left_out={})
    queue.send(chat, version, _request_to_resolve(found), takes_comments=False)


def _request_to_resolve(found: ApplyPlan) -> str:
    lines = []
    for item in found.conflicts:
        assert item.conflict
        is_marked = item.conflict.marked is not None
        lines.append(f"{item.shown}: {'both sides are now in it' if is_marked else item.conflict.reason}")
    return (
        f"Your changes conflict with mine in {found.folder.access.workspace}. Resolve that here in the worktree:\n\n"
        f"{_listed(lines)}\n\n"
        "Where a file has conflict markers, keep what both sides meant, and remove the markers. "
        "Make any other one the same as in my folder, or tell me why yours should win. Do not change my folder."
    )


def _listed(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in first_of(lines, NAMED_CONFLICTS))


def _worktree_of(chat: Session) -> Worktree:
    if chat.worktree is None:
        raise Refusal("This chat works in the workspace's own folder, so its changes are there already.")
    if chat.parent_id:
        raise Refusal("A helper chat has no changes of its own. Apply those of the chat that started it.")
    return chat.worktree


@contextmanager
def _alone_in_worktree(chat: Session) -> Iterator[None]:
    _worktree_of(chat)
    with checkouts.held_alone(chat, DOING, "an apply"):
        restoring.finish_abandoned()
        yield


def _write_all(
    version: Version,
    restore: Restore,
    side: CheckoutFiles,
    writes: list[Write],
    bases: Mapping[Path, FileContent],
    left_out: Mapping[Path, str],
) -> None:
    chat = version.session
    restore.owner_id = chat.owner_id
    restore.chat_key = chat.pk
    files = applying.prepare(restore, side, writes, left_out)
    _save_bases(_worktree_of(chat), restore, files, bases)
    with record.locked(chat):
        turns.require_idle(chat, DOING)
        restores.note(version, restore, NoteKind(restore.kind))
    with restores.shown_afterwards(chat):
        restoring.carry_out(restore, side.access, git_for_restores(side.access))
        failed = restore.files.filter(chosen=True, written=False).first()
        if failed and restore.can_undo:
            restoring.undo(restore, side.access, git_for_restores(side.access))
    if failed:
        outcome = "Some files could not be taken back; the chat lists them" if restore.can_undo else "Nothing changed"
        raise Refusal(f'"{failed.name}" could not be written: {failed.why_not_written}. {outcome}.')


def _save_bases(
    worktree: Worktree, restore: Restore, files: Mapping[Path, RestoredFile], bases: Mapping[Path, FileContent]
) -> None:
    rows = []
    for name, base in bases.items():
        row = MergeBase(worktree=worktree, restore=restore, file=files.get(name), name=name, mode=base.mode)
        row.compressed = zlib.compress(base.content, 1)
        rows.append(row)
    MergeBase.objects.bulk_create(rows, batch_size=100)


def _standing_bases(version: Version, worktree: Worktree) -> dict[Path, FileContent]:
    brought_back = RestoredFile.objects.filter(restore__kind=Restore.Kind.RECOVER, written=True, undone=False)
    stands = Q(file__written=True, file__undone=False) & ~Q(file__follow_ups__in=brought_back)
    # A rewind may have taken the folder's side out of the worktree again, which must not count as deleting it.
    on_path = version.path_entries().exclude(restore=None).order_by().values("restore")
    rows = worktree.merge_bases.filter(Q(file=None) | stands)
    rows = rows.filter(Q(restore__kind=Restore.Kind.APPLY) | Q(restore__in=on_path))
    return {row.name: FileContent(row.mode, row.content) for row in rows.order_by("pk").iterator(100)}
