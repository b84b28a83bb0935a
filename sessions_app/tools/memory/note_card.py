from dataclasses import dataclass
from typing import Self

from sessions_app.models import Memory
from sessions_app.tools.base import Card


@dataclass(frozen=True)
class NoteCard(Card):
    """Holds all of a note, so that one which was forgotten can be brought back."""

    text: str
    workspace_path: str
    note_id: int | None = None
    """None where the step has changed nothing."""
    source_chat: str | None = None

    @classmethod
    def of(cls, note: Memory) -> Self:
        source_chat = str(note.chat_id) if note.chat_id else None
        return cls(note.text, note.workspace_path, note.pk, source_chat)

    @property
    def row_title(self) -> str:
        return self.text

    @property
    def is_remembered(self) -> bool:
        return Memory.objects.filter(pk=self.note_id or 0).exists()
