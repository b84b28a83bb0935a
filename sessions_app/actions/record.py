"""Writing to a chat's record."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction

from review_app.errors import Refusal
from sessions_app.models import Attachment, Entry, Session, Step, Turn

CHANGING = ("last_seq", "mode", "current_number", "version_count", "queue_paused", "title", "model_key", "revision")


@contextmanager
def locked(chat: Session) -> Iterator[None]:
    """A transaction in which nobody else changes this chat. Always take it before touching one of its turns."""
    with transaction.atomic():
        row = Session.objects.select_for_update(no_key=True).filter(pk=chat.pk).values_list(*CHANGING)[:1]
        if not row:
            raise Refusal("This chat has been deleted. Start a new one.")
        vars(chat).update(zip(CHANGING, row[0], strict=True))
        yield


def append(chat: Session, version_id: int, entries: Sequence[Entry], turn: Turn | None = None) -> None:
    """The chat must be locked."""
    if not entries:
        return
    for entry in entries:
        chat.last_seq += 1
        entry.session_id, entry.version_id, entry.turn, entry.seq = chat.pk, version_id, turn, chat.last_seq
    Entry.objects.bulk_create(entries)
    Session.objects.filter(pk=chat.pk).update(last_seq=chat.last_seq)


def message(text: str, attachments: Sequence[dict[str, str]] = (), kind: str = "prompt") -> Entry:
    return Entry(type=Entry.Type.MESSAGE, text=text, data={"kind": kind, "attachments": list(attachments)}, shown=True)


def note(kind: str, text: str, *, shown: bool = False) -> Entry:
    return Entry(type=Entry.Type.NOTE, text=text, data={"kind": kind}, shown=shown)


def result(step: Step, images: Sequence[Attachment] = ()) -> Entry:
    data = {"id": step.call_id, "tool": step.tool, "attachments": [image.reference for image in images]}
    return Entry(type=Entry.Type.RESULT, text=step.result, data=data, cites=[step.call_seq])
