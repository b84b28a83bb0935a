"""What a server or a worker keeps doing with nobody asking. Any number of them may do it at once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from review_app.leases import renewal_seconds
from sessions_app import runtime, start_environment
from sessions_app.actions.forges import polling
from sessions_app.actions.git import runs
from sessions_app.actions.schedules import cleanup, ending, starting
from sessions_app.actions.worktrees import pruning
from sessions_app.agents.acp import placeholders
from sessions_app.executors import in_thread
from sessions_app.history import stale
from sessions_app.record import announce
from sessions_app.runner import housekeeping

logger = logging.getLogger(__name__)
DAY = 24 * 3600
FIRST_PRUNE_SECONDS = 60
SCHEDULE_POLL_SECONDS = 2
FORGE_POLL_SECONDS = 5


def begin(*, with_pruning: bool = True) -> None:
    runtime.spawn(_repeat, _sweep, every=announce.poll_seconds)
    runtime.spawn(_repeat, tend_scheduled_tasks, every=lambda: SCHEDULE_POLL_SECONDS)
    runtime.spawn(_repeat, lambda: in_thread(polling.poll_due), every=lambda: FORGE_POLL_SECONDS)
    if with_pruning:
        runtime.spawn(in_thread, placeholders.clear_all, start_environment.variables())
        runtime.spawn(stale.index_all_again)
        runtime.spawn(_repeat, prune, first=FIRST_PRUNE_SECONDS, every=lambda: DAY)


async def _repeat(chore: Callable[[], Awaitable[None]], *, first: float = 0, every: Callable[[], float]) -> None:
    await asyncio.sleep(first)
    while True:
        await _logging_faults(chore())
        await _rest(every())


async def _rest(seconds: float) -> None:
    due = time.time() + seconds
    await asyncio.sleep(seconds)
    if time.time() - due > renewal_seconds():
        # The machine has slept, and so has the work in other processes. It needs a moment to renew its leases.
        await asyncio.sleep(2 * renewal_seconds())


async def _logging_faults(work: Awaitable[object]) -> None:
    """Awaits the work, and logs its failure, so that one fault holds up nothing else."""
    try:
        await work
    except Exception:
        logger.exception("housekeeping failed, and will run again")


async def _sweep() -> None:
    await in_thread(housekeeping.sweep)
    await in_thread(runs.settle_abandoned)


async def tend_scheduled_tasks() -> None:
    for run in await in_thread(ending.ready):
        await _logging_faults(in_thread(ending.end, run))
    for task in await in_thread(starting.due):
        await _logging_faults(in_thread(starting.start_due, task))


async def prune() -> None:
    await _logging_faults(in_thread(cleanup.forget_old_runs))
    await _logging_faults(in_thread(pruning.prune, pruning.idle_time()))
    await _logging_faults(in_thread(housekeeping.prune))
