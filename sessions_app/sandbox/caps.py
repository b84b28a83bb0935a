"""How much of the machine one command of an ordinary account may take. The launcher holds it to that."""

import os
import re
import resource
import shutil
import signal
from collections.abc import Sequence
from typing import NamedTuple

from django.conf import settings

from review_app.access import Access

MIB = 1024 * 1024
FIRST_KERNEL_THAT_COUNTS_BY_NAMESPACE = (5, 14)
ENDED_BY_FILE_CAP = 128 + signal.SIGXFSZ
# What a shell says of that signal, and what programs say that ignore it: C and Go, Python, Java, Rust, Node.
FILE_TOO_LARGE = re.compile(r"file size limit exceeded|[:\]] file too large|\bEFBIG\b", re.IGNORECASE)
SEARCHED_CHARACTERS = 8_000


class Caps(NamedTuple):
    """Zero means no cap."""

    memory_bytes: int = 0
    tasks: int = 0
    """Processes and threads, which cost the kernel the same."""
    file_bytes: int = 0


NO_CAPS = Caps()


def caps_for(access: Access) -> Caps:
    if access.trusted:
        return NO_CAPS
    return Caps(
        settings.ODA_COMMAND_MEMORY_MIB * MIB, settings.ODA_COMMAND_PROCESSES, settings.ODA_COMMAND_FILE_MIB * MIB
    )


def with_task_ceiling(argv: Sequence[str], caps: Caps) -> Sequence[str]:
    """A fork bomb outruns the launcher's looks, so the kernel holds it at twice the cap until the next one.

    The limit must be set inside the sandbox. Outside, it would count all that the server's user runs.
    """
    prlimit = shutil.which("prlimit", path=os.defpath)
    kernel = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    if not (caps.tasks and prlimit and kernel >= FIRST_KERNEL_THAT_COUNTS_BY_NAMESPACE):
        return argv
    ceiling = 2 * caps.tasks
    _, servers_own = resource.getrlimit(resource.RLIMIT_NPROC)
    if servers_own != resource.RLIM_INFINITY:
        ceiling = min(ceiling, servers_own)
    return [prlimit, f"--nproc={ceiling}", "--", *argv]


def about_file_cap(access: Access, exit_code: int | None, output: str) -> list[str]:
    """A line for a command that seems to have failed on it. The launcher sees the other caps, and names them itself."""
    cap = caps_for(access).file_bytes
    if not (cap and exit_code):
        return []
    if exit_code != ENDED_BY_FILE_CAP and not FILE_TOO_LARGE.search(output[-SEARCHED_CHARACTERS:]):
        return []
    return [
        f"This account's commands cannot write a file past {cap // MIB:,} MiB. "
        "Write smaller files, or ask an administrator to raise the cap."
    ]
