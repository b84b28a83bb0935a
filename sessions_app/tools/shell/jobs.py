"""Background jobs, seen through their rows and output files, since another process may be running them."""

import os
from pathlib import Path

from pydantic import BaseModel, Field

from review_app.errors import Refusal
from review_app.waiting import wait_until_async
from sessions_app.executors import in_database, in_thread
from sessions_app.models import Job, Session
from sessions_app.sandbox.network.listed import refusal_line
from sessions_app.tools import ansi
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.files import saved_output
from sessions_app.tools.shell.command_card import CommandCard
from sessions_app.tools.truncation import END_BYTES, join_ends, with_advice

WAIT_SECONDS = 60
STOP_SECONDS = 5
LISTED_JOBS = 50


class OneJob(BaseModel):
    job_id: int = Field(ge=0, lt=2**63)


class OutputArguments(OneJob):
    wait: bool | None = Field(None, description=f"First wait for it to end, for up to {WAIT_SECONDS} seconds.")


class NoArguments(BaseModel):
    pass


async def job_output(context: TurnContext, arguments: OutputArguments) -> Result:
    job = await _once_ended(context.chat, arguments.job_id, WAIT_SECONDS if arguments.wait else 0)
    output = await in_thread(_take_unread, job)
    status = _status(job)
    parts = [ansi.plain(output).removesuffix("\n"), status, job.outcome or await in_database(_about_hosts, job)]
    text = "\n".join(part for part in parts if part)
    if not output:
        return Result(text)
    return Result(text, CommandCard(output, job.exit_code, ending=f"{status} {job.outcome}".strip()))


async def job_kill(context: TurnContext, arguments: OneJob) -> Result:
    job = await in_database(_find, context.chat, arguments.job_id)
    if job.state != Job.State.RUNNING:
        return Result(f"Job {job.pk} had already ended: it is {job.state}.")
    await context.stop_job(job)
    job = await _once_ended(context.chat, job.pk, STOP_SECONDS)
    if job.state == Job.State.RUNNING:
        return Result(f"Job {job.pk} has been told to stop.")
    return Result(_status(job))


async def job_list(context: TurnContext, arguments: NoArguments) -> Result:
    jobs = await in_database(lambda: list(context.chat.jobs.order_by("-pk")[:LISTED_JOBS]))
    lines = [f"{job.pk} [{job.state}] {job.description}" for job in reversed(jobs)]
    return Result("\n".join(lines) or "This chat has no background jobs.")


def _about_hosts(job: Job) -> str:
    refused = [host for step in job.steps.all() for host in step.hosts.refused]
    return refusal_line(refused) if refused else ""


def _status(job: Job) -> str:
    return f"Job {job.pk} is {job.state}."


def _find(chat: Session, job_id: int) -> Job:
    job = chat.jobs.filter(pk=job_id).first()
    if job is None:
        raise Refusal(f"This chat has no job {job_id}. job_list names the ones it has.")
    return job


async def _once_ended(chat: Session, job_id: int, seconds: float) -> Job:
    job = await in_database(_find, chat, job_id)
    await wait_until_async(lambda: in_database(job.has_ended), seconds)
    return job


def _take_unread(job: Job) -> str:
    output, end = _output_from(job.output_path, job.read_offset)
    row = Job.objects.filter(pk=job.pk)
    row.update(read_offset=end)
    if job.state != Job.State.RUNNING:
        row.update(reported=True)
    return output


def _output_from(path: Path, start: int) -> tuple[str, int]:
    if not path.exists():
        return "", start
    with path.open("rb") as file:
        end = os.fstat(file.fileno()).st_size
        file.seek(start)
        if end - start <= 2 * END_BYTES:
            return file.read(end - start).decode(errors="replace"), end
        head = file.read(END_BYTES)
        file.seek(end - END_BYTES)
        ends = join_ends(head, file.read(END_BYTES), end - start)
    return with_advice(ends, saved_output.how_to_read(path, skipped_bytes=start)), end


TOOLS = (
    Tool(
        name="job_output",
        description="Get a background job's state, and the output that you have not seen yet.",
        arguments=OutputArguments,
        run=job_output,
        verb="Check job",
        icon="square-terminal",
        target="job_id",
        template="cards/bash.html",
        card=CommandCard,
    ),
    Tool(
        name="job_kill",
        description="Stop a background job, with all that it started.",
        arguments=OneJob,
        run=job_kill,
        verb="Stop job",
        icon="circle-stop",
        target="job_id",
    ),
    Tool(
        name="job_list",
        description="List this chat's background jobs.",
        arguments=NoArguments,
        run=job_list,
        verb="List jobs",
        icon="list",
        read_only=True,
    ),
)


def last_output(job: Job, most_bytes: int) -> str:
    """Returns the end of a job's output as plain text, in whole lines unless the last one alone is too long."""
    try:
        with job.output_path.open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - most_bytes))
            text = ansi.plain(file.read(most_bytes).decode(errors="ignore")).rstrip()
    except FileNotFoundError:
        return ""
    if start and "\n" in text:
        return text.partition("\n")[2]
    return text
