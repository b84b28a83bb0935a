"""How a turn reaches a worker: as a Procrastinate job. Only a team server imports this."""

import asyncio
import logging
from contextlib import suppress
from datetime import timedelta

from django.utils import timezone
from procrastinate import App, PsycopgConnector
from procrastinate.contrib.django import app, connector_params
from procrastinate.contrib.django.models import ProcrastinateJob, ProcrastinateWorker
from procrastinate.exceptions import AlreadyEnqueued, ConnectorException
from procrastinate.jobs import Status

from sessions_app.actions import announce, runtime
from sessions_app.actions.runner import run_turn

logger = logging.getLogger(__name__)
SILENT_FOR = timedelta(seconds=30)
TASK = "run_turn"
running_here: set[asyncio.Task[None]] = set()


def enqueue(turn_id: int) -> None:
    """Safe to repeat, as the sweep does for as long as no worker has claimed the turn."""
    name = f"turn-{turn_id}"
    # Without looking first, each repeat would leave an error in PostgreSQL's log.
    if not ProcrastinateJob.objects.filter(queueing_lock=name, status=Status.TODO.value).exists():
        with suppress(AlreadyEnqueued):
            app.configure_task(TASK, queueing_lock=name).defer(turn_id=turn_id)


def live_workers() -> int:
    return ProcrastinateWorker.objects.filter(last_heartbeat__gt=timezone.now() - SILENT_FOR).count()


async def keep_taking(at_once: int) -> None:
    """Until cancelled. The turns that it took go on."""
    while True:
        try:
            await _take_until_disconnected(at_once)
        except ConnectorException as error:
            logger.warning("could not reach the queue of turns: %s", error.__cause__ or error)
        task = asyncio.current_task()
        if task and task.cancelling():
            return  # Procrastinate's own goodbye failed, and that error took the cancellation's place.
        await asyncio.sleep(announce.POLL_SECONDS)


async def _take_until_disconnected(at_once: int) -> None:
    worker_app = App(connector=PsycopgConnector(kwargs=connector_params(), min_size=1, max_size=2))
    worker_app.task(name=TASK, retry=False)(_run)
    async with worker_app.open_async():
        # A job whose worker died is dropped, never retried: the lapse of its lease closes the turn.
        for job in await worker_app.job_manager.get_stalled_jobs():
            with suppress(ConnectorException):  # Another worker got there first.
                await worker_app.job_manager.finish_job(job, Status.FAILED, delete_job=True)
        await worker_app.run_worker_async(
            concurrency=at_once,
            fetch_job_polling_interval=announce.POLL_SECONDS,
            shutdown_graceful_timeout=0,
            delete_jobs="always",
            install_signal_handlers=False,
        )


async def _run(turn_id: int) -> None:
    turn = runtime.start(run_turn(turn_id))
    running_here.add(turn)
    turn.add_done_callback(running_here.discard)
    # Procrastinate cancels its jobs when it loses the database, which a turn can outlast. So the job only waits.
    await asyncio.wait([turn])
