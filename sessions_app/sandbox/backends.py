"""Finds out which sandbox works on this machine, and wraps a command in it."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from sessions_app.sandbox import bubblewrap, landlock
from sessions_app.sandbox.environment import environment_for
from sessions_app.sandbox.launch import launched
from sessions_app.sandbox.launcher import landlock_abi
from sessions_app.threads import in_thread

TRIAL = Access("read-only", Path("/"), temporary=(Path("/tmp"),), writable=())


class NoSandbox(Refusal):
    """The command could run, but only unconfined, which takes a person's word."""

    def __init__(self) -> None:
        super().__init__("No sandbox works on this machine. Install bubblewrap, or choose Full access.")


async def probe() -> None:
    """Tries the sandboxes ahead of the first command."""
    await in_thread(describe)


def describe() -> str:
    return "bubblewrap" if _bubblewrap() else "landlock" if _landlock_works() else ""


def argv_for(
    access: Access, argv: Sequence[str], *, cwd: Path | None = None, or_unconfined: bool = False
) -> tuple[list[str], dict[str, str]]:
    """What to start in `cwd` (the workspace), and its whole environment. SIGTERM ends it and all its descendants.

    Blocks briefly. `or_unconfined` takes the place of NoSandbox, and never applies to an ordinary account.
    """
    if any("\0" in argument for argument in argv):
        raise Refusal("The command holds a NUL character, which no program can be given. Write it as an escape.")
    if access.writable is None:
        wrapped = launched(argv)
    elif program := _bubblewrap():
        wrapped = bubblewrap.confine(program, access, argv, cwd or access.workspace)
    elif access.readable is not None:
        raise Refusal("This account's commands need bubblewrap, which does not work here. Ask an administrator.")
    elif _landlock_works() and landlock.can_enforce(access):
        wrapped = landlock.confine(access, argv)
    elif or_unconfined:
        wrapped = launched(argv)
    else:
        raise NoSandbox
    return wrapped, environment_for(access)


def _bubblewrap() -> str:
    return _bubblewrap_on(os.environ.get("PATH", os.defpath))


@cache
def _bubblewrap_on(search_path: str) -> str:
    # Looked up once: a command might later plant its own `bwrap` in a writable folder on the path.
    program = shutil.which("bwrap", path=search_path)
    return program if program and _succeeds(bubblewrap.confine(program, TRIAL, ["true"], Path("/"))) else ""


@cache
def _landlock_works() -> bool:
    return landlock_abi() >= landlock.OLDEST_ABI and _succeeds(landlock.confine(TRIAL, ["true"]))


def _succeeds(argv: Sequence[str]) -> bool:
    try:
        trial = subprocess.run(argv, env={"PATH": os.defpath}, input=b"", capture_output=True, timeout=20)
    except subprocess.TimeoutExpired:
        return False
    return trial.returncode == 0
