"""What comes in for an agent while its turn runs: steering messages, and notes on jobs that ended."""

from itertools import takewhile

from django.db.models import QuerySet

from sessions_app.models import Entry, QueuedMessage, Session, Turn
from sessions_app.models.payloads import MessageKind
from sessions_app.record import announce
from sessions_app.runner import job_reports, turns


def exist(chat: Session) -> bool:
    steering = _steering(chat).values("pk")
    return steering.union(job_reports.unreported(chat).values("pk"), all=True).exists()


def take(chat: Session) -> list[Entry]:
    """Returns them as entries, and marks them as delivered. The chat must be locked."""
    return job_reports.take_notes(chat) + _take_steering(chat)


def _take_steering(chat: Session) -> list[Entry]:
    # Stop has paused the queue, although the turn may not have noticed yet.
    if chat.turns.filter(state=Turn.State.RUNNING, stop_requested=True).exists():
        return []
    ready = takewhile(lambda message: not message.being_edited, _steering(chat).order_by("pk"))
    messages = [turns.take_queued(message, MessageKind.STEERING) for message in ready]
    if messages:
        announce.changed(chat)
    return messages


def _steering(chat: Session) -> QuerySet[QueuedMessage]:
    return chat.queue.filter(waiting=True, steering=True)
