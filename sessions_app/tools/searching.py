"""What `grep` and `glob` share: running a search program in the sandbox, and glob patterns."""

import asyncio
import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from review_app.access import Access, Denied
from review_app.errors import Refusal
from review_app.files import display, resolve
from sessions_app import sandbox

SECONDS = 30
RECORD_CHARACTERS = 8000
RIPGREP_OPTIONS = ("--no-config", "--no-messages", "--null", "--hidden")
BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
ALTERNATIVES = 256


def ripgrep(access: Access) -> str | None:
    program = shutil.which("rg")
    return program if program and access.may_read(Path(os.path.realpath(program))) else None


def search_root(access: Access, name: str | None) -> Path:
    root = resolve(access, name or ".")
    if not access.may_read(root):
        raise Denied(access.mode)
    if not (os.path.isdir(root) or os.path.isfile(root)):
        cause = "not a file or folder" if os.path.exists(root) else "not found"
        raise Refusal(f'cannot search "{display(access.workspace, root)}": {cause}')
    return root


async def each_record(access: Access, argv: Sequence[str], separator: str, take: Callable[[str], None]) -> int:
    """Hands each record of the program's output to `take`, which may raise to end the search. Returns the exit code."""
    unfinished = ""

    def split(text: str) -> None:
        nonlocal unfinished
        *records, rest = (unfinished + text).split(separator)
        unfinished = rest[:RECORD_CHARACTERS]
        for record in records:
            take(record)

    # The program is Oda's choice and only reads, and `take` applies the read rule, so it needs nobody's approval.
    command = await sandbox.prepare(access, argv, or_unconfined=True)
    try:
        async with asyncio.timeout(SECONDS):
            code = await command.stream(split)
    except TimeoutError:
        raise Refusal(f"The search took longer than {SECONDS} seconds. Narrow its path or its pattern.") from None
    if code > 2:
        raise Refusal(f"The search program failed with exit code {code}. {unfinished}".strip())
    return code


def expand_braces(pattern: str) -> list[str]:
    expanded: list[str] = []
    waiting = [pattern]
    while waiting:
        if len(expanded) + len(waiting) > ALTERNATIVES:
            raise Refusal(f"The pattern has more than {ALTERNATIVES} alternatives. Use a simpler one.")
        pattern = waiting.pop()
        if found := BRACES.search(pattern):
            waiting += (pattern[: found.start()] + part + pattern[found.end() :] for part in found[1].split(","))
        else:
            expanded.append(pattern)
    return expanded
