"""A team server's worker: each job tells it that a turn has joined the queue, or that a terminal is wanted."""

import asyncio
import logging
from contextlib import suppress

from procrastinate import App, PsycopgConnector
from procrastinate.contrib.django import connector_params
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Status

from sessions_app import runtime
from sessions_app.record import announce
from sessions_app.runner import capacity
from sessions_app.runner.terminal import shell
from sessions_app.runner.worker_queue import TASK, TERMINAL_TASK

logger = logging.getLogger(__name__)


async def keep_taking() -> None:
    """Takes turns from the job queue until it is cancelled. The turns that it took go on."""
    while True:
        try:
            await _take_until_disconnected()
        except ConnectorException as error:
            logger.warning("could not reach the queue of turns: %s", error.__cause__ or error)
        task = asyncio.current_task()
        if task and task.cancelling():
            return  # Procrastinate's own goodbye failed, and that error took the cancellation's place.
        await asyncio.sleep(announce.POLL_SECONDS)


async def _take_until_disconnected() -> None:
    worker_app = App(connector=PsycopgConnector(kwargs=connector_params(), min_size=1, max_size=2))
    worker_app.task(name=TASK, retry=False)(_take_turns)
    worker_app.task(name=TERMINAL_TASK, retry=False)(_take_terminal)
    async with worker_app.open_async():
        # A job whose worker died is dropped, never retried: the sweep finds a turn that still waits.
        for job in await worker_app.job_manager.get_stalled_jobs():
            with suppress(ConnectorException):  # Another worker got there first.
                await worker_app.job_manager.finish_job(job, Status.FAILED, delete_job=True)
        await worker_app.run_worker_async(
            fetch_job_polling_interval=announce.POLL_SECONDS,
            shutdown_graceful_timeout=0,
            delete_jobs="always",
            install_signal_handlers=False,
        )


async def _take_turns(turn_id: int) -> None:
    """Fills this worker's room. The queue decides which turn is next, so it may be another than the job's."""
    # Procrastinate cancels its jobs when it loses the database, which a turn can outlast. So the job only waits.
    await asyncio.wait([runtime.start(capacity.fill())])


async def _take_terminal(terminal_id: int) -> None:
    runtime.start(shell.run(terminal_id))
