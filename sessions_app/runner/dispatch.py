"""Tells whoever runs turns here, a team's workers or this process, that one has joined the queue."""

from django.conf import settings
from django.db import transaction

from sessions_app import runtime
from sessions_app.runner import capacity


def start(turn_id: int) -> None:
    # The message is accepted by then. Should the hand-over fail, the runners' sweeps find the turn.
    transaction.on_commit(lambda: _hand_over(turn_id), robust=True)


def _hand_over(turn_id: int) -> None:
    if settings.ODA_USE_WORKERS:
        from sessions_app.runner import worker_queue  # It needs the team extra.

        worker_queue.enqueue(turn_id)
    else:
        capacity.fill_soon()
    runtime.spawn(capacity.tell_places)
