"""Hands an open turn to whoever runs turns here."""

from django.conf import settings
from django.db import transaction

from sessions_app.actions import runtime


def start(turn_id: int) -> None:
    # The message is accepted by then. Should the hand-over fail, the sweep repeats it.
    transaction.on_commit(lambda: _hand_over(turn_id), robust=True)


def _hand_over(turn_id: int) -> None:
    # A turn that ends opens the next one, so the runner and the actions need each other.
    from sessions_app.actions.runner import run_turn

    if settings.ODA_USE_WORKERS:
        from sessions_app.actions import turn_queue

        turn_queue.enqueue(turn_id)
    elif runtime.takes_turns:
        runtime.spawn(run_turn, turn_id)
