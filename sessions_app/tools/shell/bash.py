import asyncio
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import Field

from review_app.access import Access, Denied, Uncopied
from review_app.errors import Refusal
from review_app.storage.files import display, resolve
from sessions_app import sandbox
from sessions_app.executors import in_database, in_thread
from sessions_app.models import Job, Mode, Session
from sessions_app.sandbox import uncopied
from sessions_app.sandbox.backends import backend_for
from sessions_app.sandbox.caps import about_file_cap
from sessions_app.sandbox.policy import modes_wider_than, sandbox_mode
from sessions_app.tools import ansi, wider_retry
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.shell import without_copy
from sessions_app.tools.shell.command_card import CommandCard
from sessions_app.tools.shell.denials import Denial, DenialWatch
from sessions_app.tools.truncation import Capture

DEFAULT_MS = 120_000
LONGEST_MS = 600_000
# Linux passes no single argument longer than 128 KiB.
COMMAND_BYTES = 130_000


class Arguments(wider_retry.Retry):
    command: str = Field(min_length=1)
    description: str = Field("", description="What it does, in five to ten words, for the user.")
    timeout_ms: float | None = Field(None, alias="timeoutMs", gt=0, description="Default 120000, at most 600000.")
    workdir: str | None = Field(None, description="Default: the workspace.")
    run_in_background: bool | None = Field(None, description="Start it as a job, with no timeout, and return at once.")


@dataclass(frozen=True)
class AllowedCommand:
    """A command about which the person has been asked all that they need to be."""

    text: str
    cwd: Path
    access: Access
    or_unconfined: bool
    may_change: list[Uncopied]


@dataclass(frozen=True)
class ReadyCommand:
    access: Access
    process: sandbox.Command
    watch: DenialWatch


async def run(context: TurnContext, arguments: Arguments) -> Result:
    if len(arguments.command.encode(errors="replace")) > COMMAND_BYTES:
        raise Refusal(f"The command is longer than {COMMAND_BYTES:,} bytes. Write it to a file and run that.")
    allowed = await _get_consent(context, arguments)
    if arguments.run_in_background:
        return await _start_job(context, await _prepare(context, allowed), arguments.description or arguments.command)
    milliseconds = min(arguments.timeout_ms or DEFAULT_MS, LONGEST_MS)
    return await _in_foreground(context, allowed, milliseconds)


async def _get_consent(context: TurnContext, arguments: Arguments) -> AllowedCommand:
    cwd = _working_folder(context.access, arguments.workdir)
    may_change = await without_copy.ask_on_retry(context, arguments, arguments.command)
    if may_change:
        arguments = arguments.model_copy(update={"sandbox_permissions": Mode.WORKSPACE_WRITE.value})
    access = await wider_retry.access_for_command(context, arguments)
    or_unconfined = False
    try:
        backend = await in_thread(backend_for, access)
    except sandbox.NoSandbox:
        await context.ask("run a command without a sandbox")
        backend = None
        or_unconfined = True
    if backend in (None, sandbox.Backend.LANDLOCK):
        await without_copy.ask_where_unguarded(context, access)
    return AllowedCommand(arguments.command, cwd, access, or_unconfined, may_change)


async def _prepare(context: TurnContext, allowed: AllowedCommand) -> ReadyCommand:
    access = await in_thread(uncopied.guarded, context.chat, allowed.access, but_for=allowed.may_change)
    argv = ["bash", "-c", allowed.text]
    process = await sandbox.prepare(access, argv, cwd=allowed.cwd, or_unconfined=allowed.or_unconfined)
    return ReadyCommand(access, process, DenialWatch(access, process.backend, allowed.text, allowed.cwd))


async def _in_foreground(context: TurnContext, allowed: AllowedCommand, milliseconds: float) -> Result:
    code = None

    def show(text: str) -> None:
        capture.add(text)
        command.watch.add(text)
        context.emit(capture.text)

    started = time.monotonic()
    with Capture(context.result_path) as capture:
        try:
            async with context.tracking_changes():
                # Only now, since the scan before a command may find more that has no copy.
                command = await _prepare(context, allowed)
                async with asyncio.timeout(milliseconds / 1000):
                    code = await command.process.stream(show)
            ending = f"exit code: {code}"
        except TimeoutError:
            ending = f"timed out after {milliseconds:g} ms"
    seconds = round(time.monotonic() - started, 2)
    denial = await in_thread(command.watch.denial, code)
    causes = _about_denial(context, command.access, denial) + about_file_cap(command.access, code, capture.text)
    closing_lines = list(causes)
    if code != 0:
        closing_lines.append(f"[{ending}]")
    card = CommandCard(
        output=capture.text,
        exit_code=code,
        ending=ending.capitalize(),
        denial=causes[0] if causes else "",
        denied_path=str(denial.path) if denial and denial.path else "",
        truncated=capture.stored is not None,
        seconds=seconds,
    )
    return Result(_followed_by(ansi.plain(capture.text), closing_lines), card, stored=capture.stored)


def _followed_by(output: str, closing_lines: list[str]) -> str:
    if not output:
        return "\n".join(closing_lines) or "(no output)"
    if not closing_lines:
        return output
    return "\n".join([output.removesuffix("\n"), *closing_lines])


async def _start_job(context: TurnContext, command: ReadyCommand, description: str) -> Result:
    job = await context.start_job(description, partial(_in_background, context, command))
    await in_database(_note_mode, job, command.access.mode, chats_mode=context.access.mode)
    return Result(
        f"Started job {job.pk}. You will be told when it ends. Read it with job_output, and stop it with job_kill.",
        CommandCard("", ending=f"Started as job {job.pk}"),
    )


def _note_mode(job: Job, mode: str, *, chats_mode: str) -> None:
    """Narrowing the chat's mode stops a job by this. It may have been narrowed while the job was starting."""
    row = Job.objects.filter(pk=job.pk)
    row.update(mode=mode)
    mode_now = sandbox_mode(Session.objects.values_list("mode", flat=True).get(pk=job.session_id))
    if chats_mode in modes_wider_than(mode_now):
        row.update(stop_requested=True)


async def _in_background(context: TurnContext, command: ReadyCommand, path: Path) -> str:
    def keep(text: str) -> None:
        capture.add(text)
        command.watch.add(text)

    with Capture(path, spill_after=0) as capture:
        code = await command.process.stream(keep)
    denial = await in_thread(command.watch.denial, code)
    causes = _about_denial(context, command.access, denial) + about_file_cap(command.access, code, capture.text)
    return "\n".join([*causes, f"[exit code: {code}]"])


def _about_denial(context: TurnContext, access: Access, denial: Denial | None) -> list[str]:
    if denial is None:
        return []
    if denied := without_copy.at(access, denial.path):
        return without_copy.about_denial(access, denied)
    lines = [str(Denied(access.mode))]
    if denial.path:
        lines.append(f"The denied path is {display(access.workspace, denial.path)}")
    return [*lines, *wider_retry.advice_after_denial(context, access, denial.path)]


def _working_folder(access: Access, name: str | None) -> Path:
    folder = resolve(access, name) if name else access.workspace
    if not access.may_read(folder):
        raise Denied(access.mode)
    if not folder.is_dir():
        raise Refusal(f'cannot run in "{name}": no such folder')
    return folder


TOOL = Tool(
    name="bash",
    description=(
        "Run a command in a fresh bash shell, in the chat's sandbox. There is no input or terminal, and nothing "
        "carries over between calls. Whatever it leaves running is killed when it ends, so start servers with "
        "run_in_background. Prefer read, edit, write, grep and glob for files."
    ),
    arguments=Arguments,
    run=run,
    verb="Shell",
    icon="square-terminal",
    target="command",
    template="cards/bash.html",
    card=CommandCard,
    intent=lambda arguments: CommandCard(),
    needs_workspace=True,
    needs_auto_review=True,
)
