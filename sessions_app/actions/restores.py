"""Joins a chat to the machinery that puts files back. Each restore, revert and undo is noted in the record first."""

from collections.abc import Sequence

from review_app import restore as machinery
from review_app.errors import Refusal
from review_app.models import ChangeSet, Restore
from sessions_app.actions import announce, record, turns
from sessions_app.models import Session, Turn, Version
from sessions_app.sandbox.policy import chat_access

NOTES = {
    "restore": "The user went back to an earlier message, and asked for files to be put back as they were then.",
    "revert": "The user reverted a change from the review.",
    "undo": "The user undid an earlier restore or revert.",
}


def change_sets_from(version: Version, turn: Turn) -> list[ChangeSet]:
    later = version.path_turns().filter(seq__gte=turn.seq).select_related("change_set")
    return [turn.change_set for turn in later.defer("draft", "todos", "usage") if turn.change_set]


def plan(version: Version, turn: Turn) -> list[machinery.Item]:
    chat, change_sets = version.session, change_sets_from(version, turn)
    return machinery.plan(chat.pk, change_sets, chat_access(chat)) if change_sets and chat.workspace_id else []


def prepare(version: Version, turn: Turn, keys: Sequence[str]) -> Restore:
    chat, change_sets = version.session, change_sets_from(version, turn)
    return machinery.prepare(chat.owner_id, chat.pk, change_sets, chat_access(chat), keys, report_unticked=True)


def note(version: Version, restore: Restore, kind: str = "") -> None:
    """The chat must be locked."""
    entry = record.note(kind or restore.kind, NOTES[kind or restore.kind], shown=True)
    entry.restore = restore
    record.append(version.session, version.pk, [entry])


def carry_out(chat: Session, restore: Restore) -> None:
    machinery.carry_out(restore, chat_access(chat))


def revert(version: Version, prepared: Restore) -> None:
    chat = version.session
    with record.locked(chat):
        turns.require_idle(chat, "reverting")
        note(version, prepared)
    carry_out(chat, prepared)
    announce.changed(chat)


def undo(version: Version, restore: Restore) -> None:
    chat = version.session
    access = chat_access(chat)
    if restore.chat_key != chat.pk or not restore.can_undo:
        raise Refusal("There is nothing left to undo: this restore was already undone, or is over 30 days old.")
    with record.locked(chat):
        turns.require_idle(chat, "undoing a restore")
        if not version.entries.filter(restore=restore, text=NOTES["undo"]).exists():
            note(version, restore, "undo")
    machinery.undo(restore, access)
    announce.changed(chat)
