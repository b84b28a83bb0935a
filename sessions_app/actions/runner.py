"""Runs one turn from its claim to its card, in whichever process is given it."""

import logging
from importlib import import_module

from django.db import OperationalError

from review_app.errors import Refusal
from sessions_app.actions import closing
from sessions_app.actions.leases import Lease, Stopped, held
from sessions_app.history import index
from sessions_app.models import Session, Step, Turn
from sessions_app.models.lease import lease_end
from sessions_app.threads import in_database, in_thread

logger = logging.getLogger(__name__)


async def run_turn(turn_id: int) -> None:
    """Safe to call twice for one turn: only the first call runs it."""
    unclaimed = Turn.objects.filter(pk=turn_id, state=Turn.State.RUNNING, claimed=False)
    if await in_database(unclaimed.update, claimed=True, lease_until=lease_end()):
        await run_claimed(turn_id)


async def run_claimed(turn_id: int) -> None:
    turns = Turn.objects.select_related("session__owner__account", "session__workspace", "version", "change_set")
    turn = await in_database(turns.get, pk=turn_id)
    state, error = Turn.State.STOPPED, ""
    async with Lease(turn) as lease:
        try:
            await lease.until_stopped(_work(turn, lease))
            state = Turn.State.COMPLETED
        except* Stopped:
            state = Turn.State.STOPPED
        except* Refusal as refusals:
            state, error = Turn.State.FAILED, str(refusals.exceptions[0])
        except* OperationalError:
            logger.exception("turn %s lost the database", turn_id)
            state, error = Turn.State.FAILED, closing.INTERRUPTED
        except* Exception as faults:
            logger.exception("turn %s failed", turn_id)
            state = Turn.State.FAILED
            error = f"Oda met an unexpected problem ({type(faults.exceptions[0]).__name__}). Its log has the details."
        finally:
            await in_thread(_close, turn, state, error)
    await in_thread(index.catch_up, Session.objects.filter(pk=turn.session_id))


async def _work(turn: Turn, lease: Lease) -> None:
    # The model libraries take seconds and 80 MiB, so they load with the first turn, off the event loop.
    await in_thread(import_module, "sessions_app.actions.running_turn")
    from sessions_app.actions.running_turn import RunningTurn

    await RunningTurn(turn, lease).work()


def _close(turn: Turn, state: Turn.State, error: str) -> None:
    if held(turn).exists():
        closing.record_changes(turn)
        # Without the database, a step may have run although its result was never written.
        closing.close(turn, state, error, Step.State.UNKNOWN if error == closing.INTERRUPTED else Step.State.STOPPED)
