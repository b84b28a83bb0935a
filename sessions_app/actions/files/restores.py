"""Joins a chat to the machinery that puts files back. Each restore, revert and undo is noted in the record first."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from review_app.git import branch_merge
from review_app.models import HIDDEN_PARTS, Restore, RestoredFile
from review_app.restoring import restore as machinery
from review_app.restoring.selection import Selection
from sessions_app import record
from sessions_app.actions.conversation import chats
from sessions_app.actions.files import restore_previews
from sessions_app.models import Mode, Session, Version
from sessions_app.models.payloads import NoteKind
from sessions_app.record import announce
from sessions_app.runner import baselines, checkouts, turns
from sessions_app.sandbox.git import git_for_restores
from sessions_app.sandbox.policy import chat_access, workspace_access

NOTES = {
    NoteKind.RESTORE: "The user went back to an earlier message, and asked for files to be put back as they were then.",
    NoteKind.REVERT: "The user reverted a change from the review.",
    NoteKind.EDIT: "The user edited a file themselves. Keep their edit, and read the file again before you change it.",
    NoteKind.USE: "The user asked for the files to be put as this version of the chat left them.",
    NoteKind.RECOVER: "The user brought back copies that Oda had kept.",
    NoteKind.APPLY: "The user applied this worktree's changes to the workspace's own folder.",
    NoteKind.MERGE: "The user merged conflicting files of the workspace's own folder into this worktree.",
    NoteKind.COMMITS: "The user asked to merge this worktree's commits into the branch of the workspace's own folder.",
    NoteKind.UNDO: "The user undid an earlier restore, revert or edit of theirs.",
}
OUTSIDE_CHECKOUT = "That changed only the workspace's own folder, and no file of this worktree."
NOTHING_TO_UNDO = "There is nothing left to undo: this restore was already undone, or is over 30 days old."


def note(version: Version, restore: Restore, kind: NoteKind) -> None:
    """The chat must be locked."""
    text = NOTES[kind]
    if restore.outside_checkout:
        text += f" {OUTSIDE_CHECKOUT}"
    entry = record.note(kind, text, shown=True)
    entry.restore = restore
    record.append(version.session, version.pk, [entry])


def access_to_workspace(chat: Session) -> Access:
    """A worktree chat's mode is about its worktree, so Read Only does not keep the person from applying."""
    return workspace_access(chat, Mode.FULL_ACCESS if chat.mode == Mode.FULL_ACCESS else Mode.WORKSPACE_WRITE)


def access_for_own_edits(chat: Session) -> Access:
    """Read Only binds the agent, and does not keep the person from editing a line."""
    return chat_access(chat, Mode.FULL_ACCESS if chat.mode == Mode.FULL_ACCESS else Mode.WORKSPACE_WRITE)


def access_to_files_of(chat: Session, restore: Restore) -> Access:
    if restore.is_edit:
        return access_for_own_edits(chat)
    return access_to_workspace(chat) if restore.outside_checkout else chat_access(chat)


def carry_out(chat: Session, restore: Restore) -> None:
    with shown_afterwards(chat):
        access = access_to_files_of(chat, restore)
        machinery.carry_out(restore, access, git_for_restores(access))


@contextmanager
def shown_afterwards(chat: Session) -> Iterator[None]:
    try:
        yield
    finally:
        baselines.measure(chat)
        announce.changed(chat)


def in_version(version: Version, doing: str, prepare: Callable[[], Restore], folder: Path | None = None) -> Restore:
    """A restore that cuts no new version. `doing` completes "stop the running turn before …"."""
    chat = version.session
    with checkouts.held_alone(chat, doing, "a restore", folder):
        restore = prepare()
        with record.locked(chat):
            turns.require_idle(chat, doing)
            note(version, restore, NoteKind(restore.kind))
            if restore.kind == Restore.Kind.USE:
                chats.update(chat, current_number=version.number)
        carry_out(chat, restore)
    return restore


def use_files_of(version: Version, selection: Selection) -> Restore:
    """Also switches to that version."""
    return in_version(
        version, "using a version's files", lambda: restore_previews.as_version_left(version).prepare(selection)
    )


def restore_the_rest(version: Version, restore: Restore) -> None:
    in_version(version, "restoring files", lambda: machinery.prepare_the_rest(restore))


def bring_back_anyway(version: Version, file: RestoredFile) -> None:
    access = access_to_files_of(version.session, file.restore)
    in_version(version, "restoring files", lambda: machinery.prepare_anyway(file, access), access.workspace)


def latest_to_undo(chat: Session) -> Restore:
    undoable = RestoredFile.objects.filter(written=True, undone=False).exclude(git_part__in=HIDDEN_PARTS)
    standing = Restore.objects.filter(chat_key=chat.pk, files__in=undoable)
    restore = standing.order_by("pk").last()
    if restore is None:
        raise Refusal("This chat has no restore to undo.")
    return restore


def undo(version: Version, restore: Restore) -> None:
    chat = version.session
    access = access_to_files_of(chat, restore)
    with checkouts.held_alone(chat, "undoing a restore", "an undo", access.workspace):
        machinery.finish_abandoned()
        if restore.chat_key != chat.pk or not restore.can_undo:
            raise Refusal(NOTHING_TO_UNDO)
        if restore.kind == Restore.Kind.COMMITS:
            branch_merge.require_undoable(restore)
        with record.locked(chat):
            turns.require_idle(chat, "undoing a restore")
            notes = version.entries.filter(restore=restore)
            if not any(entry.as_note.kind == NoteKind.UNDO for entry in notes):
                note(version, restore, NoteKind.UNDO)
        with shown_afterwards(chat):
            machinery.undo(restore, access, git_for_restores(access))
