"""Planning: a chat is Read Only, with no wider retry, and remembers the mode that an approved plan gives back."""

from review_app.errors import Refusal
from sessions_app import record
from sessions_app.models import Entry, Mode, Session, Turn
from sessions_app.models.payloads import NoteKind
from sessions_app.runner import modes

INSTRUCTIONS = (
    "This turn begins in planning. Nothing can be changed, and no wider access can be asked for, until the user "
    "approves a plan. Look at what the task needs, ask what only the user can decide, then call exit_plan_mode with "
    "a concrete plan."
)


def begin(chat: Session) -> None:
    """Starts planning. The chat must be locked."""
    if not chat.workspace_id:
        raise Refusal("This chat has no workspace folder, so it changes nothing anyway. Just ask for a plan.")
    if not chat.is_planning:
        modes.change_mode(chat, Mode.READ_ONLY, mode_after_plan=chat.mode)


def end(chat: Session) -> None:
    """Ends planning, and gives the earlier mode back. The chat must be locked."""
    if chat.is_planning:
        modes.change_mode(chat, chat.mode_after_plan)


def notes_for_new_turn(chat: Session) -> list[Entry]:
    if not chat.is_planning:
        return []
    return [record.note(NoteKind.PLANNING, INSTRUCTIONS)]


def began_in_planning(turn: Turn) -> bool:
    notes = turn.entries.filter(type=Entry.Type.NOTE)
    return any(note.as_note.kind == NoteKind.PLANNING for note in notes)
