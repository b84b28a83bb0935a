"""Undo for the steps that remember and forget."""

from review_app.errors import Refusal
from sessions_app.models import Memory, Session, Step
from sessions_app.models.memory import EVERYWHERE
from sessions_app.tools.memory import forget, remember
from sessions_app.tools.memory.note_card import NoteCard


def undo(step: Step) -> None:
    """Harmless to repeat."""
    card = NoteCard.read(step.card)
    if step.tool not in (remember.TOOL.name, forget.TOOL.name) or card is None or card.note_id is None:
        raise Refusal("This step did not change your memory, so there is nothing to undo.")
    owner_id = step.turn.session.owner_id
    note = Memory.objects.filter(owner=owner_id, pk=card.note_id).first()
    if step.tool == remember.TOOL.name and note:
        _take_back(note, card)
    if step.tool == forget.TOOL.name and not note:
        _bring_back(step.turn.session, card)


def _take_back(note: Memory, card: NoteCard) -> None:
    if note.text != card.text:
        raise Refusal("You have reworded this note since, so it was kept. Delete it in Settings, under Memory.")
    note.delete()


def _bring_back(chat: Session, card: NoteCard) -> None:
    note = Memory(pk=card.note_id, owner_id=chat.owner_id, workspace_path=card.workspace_path, text=card.text)
    if note.workspace_path != EVERYWHERE and chat.workspace:
        # The workspace may have moved since.
        note.workspace_path = chat.workspace.path
    if card.source_chat:
        note.chat = Session.objects.filter(pk=card.source_chat).first()
    note.keep()
