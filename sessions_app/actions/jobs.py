"""Background jobs. Each runs in the process that started it, and any process can stop it through its row."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from review_app.errors import Refusal
from sessions_app.actions import announce, limits, runtime
from sessions_app.actions.leases import Lease, Stopped, held
from sessions_app.models import Job, Session
from sessions_app.threads import in_database
from sessions_app.tools.truncation import head_and_tail

logger = logging.getLogger(__name__)
Work = Callable[[Path], Awaitable[str]]
STOP_PATIENCE_SECONDS = 5


def start(chat: Session, description: str, work: Work, helper: Session | None = None) -> Job:
    """The chat must be locked."""
    if chat.jobs.filter(state=Job.State.RUNNING).count() >= limits.JOBS:
        raise Refusal(f"this chat already runs {limits.JOBS} jobs; end one with job_kill first")
    job = chat.jobs.create(description=description, helper=helper)
    job.output_path.parent.mkdir(parents=True, exist_ok=True)
    job.output_path.touch()
    transaction.on_commit(lambda: runtime.spawn(_run, job, work))
    return job


async def _run(job: Job, work: Work) -> None:
    async def working() -> str:
        return await work(job.output_path)

    state, outcome = Job.State.STOPPED, ""
    async with Lease(job) as lease:
        try:
            outcome, state = await lease.until_stopped(working()), Job.State.FINISHED
        except Stopped:
            state = Job.State.STOPPED
        except Exception as error:
            if not isinstance(error, Refusal):
                logger.exception("job %s failed", job.pk)
            outcome, state = f"Error: {error}", Job.State.FINISHED
        finally:
            await in_database(close, job, state, outcome)


def close(job: Job, state: Job.State, outcome: str) -> None:
    if held(job).update(state=state, outcome=head_and_tail(outcome), ended=timezone.now()):
        announce.changed(job.session)


def stop(job: Job) -> None:
    Job.objects.filter(pk=job.pk).update(stop_requested=True)
    announce.changed(job.session)


async def stop_and_wait(job: Job) -> None:
    await in_database(stop, job)
    for _ in range(STOP_PATIENCE_SECONDS * 20):
        await in_database(job.refresh_from_db)
        if job.state != Job.State.RUNNING:
            return
        await asyncio.sleep(0.05)
