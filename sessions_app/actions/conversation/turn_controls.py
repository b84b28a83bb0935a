"""Stopping a turn."""

from django.db import transaction

from sessions_app import record
from sessions_app.models import Session, Turn
from sessions_app.record import announce
from sessions_app.runner import closing


def stop(chat: Session) -> None:
    with record.locked(chat):
        was_running = chat.turns.filter(state=Turn.State.RUNNING).update(stop_requested=True)
        if was_running:
            Session.objects.filter(pk=chat.pk).update(queue_paused=True)
            transaction.on_commit(closing.close_stopped_in_queue, robust=True)
        announce.changed(chat)
