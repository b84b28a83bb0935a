"""A chat's pictures, for a model that does not take them."""

from collections.abc import Sequence

from pydantic_ai import messages as ai

from review_app.visible import first_of
from sessions_app import record
from sessions_app.models import Entry
from sessions_app.models.payloads import NoteKind

LEFT_OUT = "[This picture was left out, because this model does not take it. Do not guess at what it shows.]"
NAMES_LISTED = 5


def left_out_of(parts: Sequence[ai.ModelRequestPart]) -> list[ai.ModelRequestPart]:
    return [_as_text(part) for part in parts]


def _as_text(part: ai.ModelRequestPart) -> ai.ModelRequestPart:
    """One string, since some text-only servers refuse a list even of texts."""
    if not isinstance(part, ai.UserPromptPart) or isinstance(part.content, str):
        return part
    texts = [content if isinstance(content, str) else LEFT_OUT for content in part.content]
    return ai.UserPromptPart("\n".join(texts))


def notes_on_leaving_out(entries: Sequence[Entry], cause: str) -> list[Entry]:
    """One note that names the pictures which no note has named before, if there are any."""
    already_named = {seq for entry in entries if entry.type == Entry.Type.NOTE for seq in entry.cites}
    holders = [entry for entry in entries if _names_in(entry) and entry.seq not in already_named]
    if not holders:
        return []
    names = [name for entry in holders for name in _names_in(entry)]
    listed = ", ".join(first_of(names, NAMES_LISTED))
    note = record.note(NoteKind.PROBLEM, f"{cause} Oda goes on without {listed}.", shown=True)
    note.cites = [entry.seq for entry in holders]
    return [note]


def _names_in(entry: Entry) -> list[str]:
    return [attached["name"] for attached in entry.attachments if attached["media_type"].startswith("image/")]
