"""Calling off what the agent has left standing: a reminder, or an unfinished checklist."""

from django.utils.text import Truncator

from sessions_app import record
from sessions_app.models import Reminder, Session, Turn, Version
from sessions_app.models.payloads import NoteKind
from sessions_app.record import announce
from sessions_app.runner import reminders


def cancel_reminder(chat: Session, reminder: Reminder) -> None:
    with record.locked(chat):
        # A note must not come between a running turn's call and its result.
        if reminders.cancel(reminder) and not chat.running_turn():
            text = f"This reminder was cancelled: {Truncator(reminder.message).chars(200)}"
            record.append(chat, reminder.version_id, [record.note(NoteKind.REMINDER, text, shown=True)])
        announce.changed(chat)


def dismiss_checklist(version: Version) -> None:
    """Clears the checklist, so that no later turn goes on with it. Its steps keep their cards."""
    with record.locked(version.session):
        if last_turn := version.path_turns().last():
            Turn.objects.filter(pk=last_turn.pk).update(todos=[])
        announce.changed(version.session)
