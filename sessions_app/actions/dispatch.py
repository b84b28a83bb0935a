"""Hands an open turn to whoever runs turns here."""

from django.db import transaction

from sessions_app.actions import runtime


def start(turn_id: int) -> None:
    transaction.on_commit(lambda: _hand_over(turn_id))


def _hand_over(turn_id: int) -> None:
    # A turn that ends opens the next one, so the runner and the actions need each other.
    from sessions_app.actions.runner import run_turn

    if runtime.takes_turns:
        runtime.spawn(run_turn, turn_id)
