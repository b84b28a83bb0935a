import asyncio
import re
from functools import partial
from pathlib import Path

from pydantic import Field

from review_app.access import Access, Denied
from review_app.errors import Refusal
from review_app.files import resolve
from sessions_app import sandbox
from sessions_app.tools import ansi, wider
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.truncation import Capture

DEFAULT_MS, LONGEST_MS = 120_000, 600_000
# Linux passes no single argument longer than 128 KiB.
COMMAND_BYTES = 130_000
DENIED = r"(Read-only file system|Permission denied(?! \()|Operation not permitted|Device or resource busy)"
ANY_DENIAL = re.compile(DENIED, re.IGNORECASE)
SHELL_DENIAL = re.compile(rf"^(bash|touch|mkdir|cp|mv|rm|tee): .{{1,4096}}: {DENIED}$", re.MULTILINE)


class Arguments(wider.Retry):
    command: str = Field(min_length=1)
    description: str = Field("", description="What it does, in five to ten words, for the user.")
    timeout_ms: float | None = Field(None, alias="timeoutMs", gt=0, description="Default 120000, at most 600000.")
    workdir: str | None = Field(None, description="Default: the workspace.")
    run_in_background: bool | None = Field(None, description="Start it as a job, with no timeout, and return at once.")


async def run(context: TurnContext, arguments: Arguments) -> Result:
    if len(arguments.command.encode(errors="replace")) > COMMAND_BYTES:
        raise Refusal(f"The command is longer than {COMMAND_BYTES:,} bytes. Write it to a file and run that.")
    cwd = _working_folder(context.access, arguments.workdir)
    access = await wider.access_for_command(context, arguments)
    prepare = partial(sandbox.prepare, access, ["bash", "-c", arguments.command], cwd=cwd)
    try:
        command = await prepare()
    except sandbox.NoSandbox:
        await context.ask("run a command without a sandbox")
        command = await prepare(or_unconfined=True)
    if not arguments.run_in_background:
        return await _in_foreground(context, access, command, arguments)
    job = await context.start_job(
        arguments.description or arguments.command, partial(_in_background, context, access, command)
    )
    return Result(
        f"Started job {job.pk}. Read it with job_output, and stop it with job_kill.",
        {"command": arguments.command, "output": "", "ending": f"Started as job {job.pk}"},
    )


async def _in_foreground(
    context: TurnContext, access: Access, command: sandbox.Command, arguments: Arguments
) -> Result:
    milliseconds = min(arguments.timeout_ms or DEFAULT_MS, LONGEST_MS)
    code = None

    def show(text: str) -> None:
        capture.add(text)
        context.emit(capture.text)

    with Capture(context.result_path) as capture:
        try:
            async with asyncio.timeout(milliseconds / 1000):
                code = await command.stream(show)
            ending = f"exit code: {code}"
        except TimeoutError:
            ending = f"timed out after {milliseconds:g} ms"
    output = ansi.plain(capture.text)
    denial = _denial(context, access, output, code)
    closing = "\n".join(filter(None, [denial, "" if code == 0 else f"[{ending}]"]))
    separator = "\n" if closing and output and not output.endswith("\n") else ""
    card = {
        "command": arguments.command,
        "output": capture.text,
        "exit_code": code,
        "ending": ending.capitalize(),
        "denial": denial.partition("\n")[0],
        "truncated": capture.stored is not None,
    }
    return Result(output + separator + closing or "(no output)", card, stored=capture.stored)


async def _in_background(context: TurnContext, access: Access, command: sandbox.Command, path: Path) -> str:
    with Capture(path, spill_after=0) as capture:
        code = await command.stream(capture.add)
    return f"{_denial(context, access, ansi.plain(capture.text), code)}\n[exit code: {code}]".lstrip()


def _denial(context: TurnContext, access: Access, output: str, code: int | None) -> str:
    # A command that succeeded may merely have printed those words, from a log or from source code.
    if access.writable is not None and (SHELL_DENIAL if code == 0 else ANY_DENIAL).search(output):
        return wider.denial(access, wider.wider_modes(context, access))
    return ""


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
    intent=lambda arguments: {"command": arguments.command},
    needs_workspace=True,
    screened=True,
)
