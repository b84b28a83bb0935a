"""The entries that a reported prompt becomes. It takes along what the person has left for the agent on the page."""

from itertools import takewhile

from sessions_app import record
from sessions_app.actions.conversation import comments
from sessions_app.agents.terminal.dialect import WAKING_WORDS
from sessions_app.agents.terminal.events import Prompted
from sessions_app.models import Entry, QueuedMessage, Session
from sessions_app.models.payloads import MessageKind, NoteKind
from sessions_app.runner import turns, typed_commands

PROMPT_CHARACTERS = 1_000_000
NOTE_CHARACTERS = 2000


def entries_for(chat: Session, prompted: Prompted, kind: MessageKind) -> list[Entry]:
    """`kind` is that of the first, if it is a message. The chat must be locked."""
    entries = []
    if WAKING_WORDS not in prompted.text:
        entries.append(_from_program(prompted) if prompted.is_from_program else _typed(chat, prompted, kind))
    for message in sent_from_the_page(chat):
        entries.append(turns.take_queued(message, MessageKind.STEERING if entries else kind))
    return entries or [record.note(NoteKind.JOB, "The user's message was taken back. Do nothing.", shown=True)]


def sent_from_the_page(chat: Session) -> list[QueuedMessage]:
    """A command for Oda itself waits until the agent has exited."""
    waiting = turns.waiting_messages(chat).filter(session__queue_paused=False)
    ready = takewhile(lambda message: not message.being_edited, waiting)
    return [message for message in ready if not typed_commands.needs_own_turn(message.text)]


def _typed(chat: Session, prompted: Prompted, kind: MessageKind) -> Entry:
    text = prompted.text[:PROMPT_CHARACTERS] if prompted.text.strip() else "(no words)"
    if typed_commands.needs_own_turn(text):
        text = f" {text}"  # Or a Retry would take it for a command.
    return record.message(text, kind=kind, comments=comments.take(chat), is_reported=True)


def _from_program(prompted: Prompted) -> Entry:
    text = f"The agent's program told it: {prompted.text[:NOTE_CHARACTERS]}"
    return record.note(NoteKind.JOB, text, shown=True)
