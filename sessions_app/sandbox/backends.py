"""Finds out which sandbox works on this machine, and wraps a command in it."""

import os
import shutil
from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from pathlib import Path

from review_app.access import Access
from review_app.errors import Refusal
from sessions_app.sandbox import bubblewrap, landlock, seatbelt, trial
from sessions_app.sandbox.caps import caps_for, with_task_ceiling
from sessions_app.sandbox.environment import environment_for
from sessions_app.sandbox.launch import LaunchSpec, launcher_argv, launcher_environment
from sessions_app.sandbox.launcher import landlock_abi


class Backend(StrEnum):
    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "landlock"
    SEATBELT = "seatbelt"


class NoSandbox(Refusal):
    """The command could run, but only unconfined, which takes a person's word."""

    def __init__(self) -> None:
        super().__init__("No sandbox works on this machine. Install bubblewrap, or choose Full access.")


def describe() -> Backend | None:
    """Returns the best sandbox that works here. The first call tries them, and so is slow."""
    if _bubblewrap_program():
        return Backend.BUBBLEWRAP
    if _landlock_works():
        return Backend.LANDLOCK
    if _seatbelt_works(seatbelt.PROGRAM):
        return Backend.SEATBELT
    return None


def backend_for(access: Access, *, or_unconfined: bool = False) -> Backend | None:
    """Returns the sandbox to use, or None for none. `or_unconfined` avoids NoSandbox, for trusted accounts only."""
    if access.writable is None:
        return None
    backend = describe()
    if backend == Backend.BUBBLEWRAP:
        return backend
    if not access.trusted:
        raise Refusal("This account's commands need bubblewrap, which does not work here. Ask an administrator.")
    if backend == Backend.SEATBELT or (backend == Backend.LANDLOCK and landlock.can_enforce(access)):
        return backend
    if or_unconfined:
        return None
    raise NoSandbox


def wrap(
    backend: Backend | None, access: Access, argv: Sequence[str], cwd: Path, grace_seconds: float
) -> tuple[list[str], dict[str, str]]:
    if any("\0" in argument for argument in argv):
        raise Refusal("The command holds a NUL character, which no program can be given. Write it as an escape.")
    environment = environment_for(access)
    caps = caps_for(access)
    match backend:
        case Backend.BUBBLEWRAP:
            spec = bubblewrap.confine(_bubblewrap_program(), access, with_task_ceiling(argv, caps), cwd, environment)
        case Backend.LANDLOCK:
            spec = landlock.confine(access, argv)
        case Backend.SEATBELT:
            spec = seatbelt.confine(access, argv)
        case None:
            spec = LaunchSpec(argv)
    return launcher_argv(spec, grace_seconds, caps), launcher_environment(environment)


def _bubblewrap_program() -> str:
    """Returns the path of bubblewrap, or "" unless it works."""
    return _working_bubblewrap_on(os.environ.get("PATH", os.defpath))


@cache
def _working_bubblewrap_on(search_path: str) -> str:
    # Looked up once: a command might later plant its own `bwrap` in a writable folder on the path.
    program = shutil.which("bwrap", path=search_path)
    if program and trial.passes(lambda access, argv: bubblewrap.confine(program, access, argv, access.workspace, {})):
        return program
    return ""


@cache
def _landlock_works() -> bool:
    return landlock_abi() >= landlock.OLDEST_ABI and trial.passes(landlock.confine)


@cache
def _seatbelt_works(program: str) -> bool:
    return os.path.exists(program) and trial.passes(seatbelt.confine)
