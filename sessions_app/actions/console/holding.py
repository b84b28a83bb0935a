"""An agent in the person's terminal holds its chat. Messages from the page then wait for it in the queue."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from django.utils import timezone

from review_app.leases import lease_end, renewing
from sessions_app import record
from sessions_app.models import Session
from sessions_app.record import announce
from sessions_app.runner import between_turns, turns


@contextmanager
def held(chat: Session, agent: str) -> Iterator[None]:
    with record.locked(chat):
        turns.require_not_held(chat, "opening it in another")
        turns.require_idle(chat, "opening the chat in a terminal")
        _hold(chat, agent, lease_end())
        announce.changed(chat)
    try:
        with renewing(lambda: _hold(chat, agent, lease_end())):
            yield
    finally:
        _release(chat, agent)


def _release(chat: Session, agent: str) -> None:
    _hold(chat, agent, timezone.now())
    chat.refresh_from_db(fields=["console_agent", "console_until"])
    between_turns.note_in_idle_chat(chat)
    with record.locked(chat):
        if not chat.queue_paused and not chat.running_turn():
            turns.start_next_or_pause(chat)
        announce.changed(chat)


def _hold(chat: Session, agent: str, until: datetime) -> None:
    Session.objects.filter(pk=chat.pk).update(console_agent=agent, console_until=until)
