import bisect
import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import BaseModel, Field

from review_app.access import Access, Denied
from review_app.errors import Refusal
from review_app.files import display, resolve
from sessions_app.threads import in_thread
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.searching import RIPGREP_OPTIONS, each_record, expand_braces, ripgrep, search_root

PATHS = 100
# Matching tries every way to share a path among them.
DEEP_WILDCARDS = 4
LEADING_FOLDERS = re.compile(r"[^*?\[{]*/")


class Arguments(BaseModel):
    pattern: str = Field(min_length=1, description='Such as "src/**/*.py". Without a "/", it matches at any depth.')
    path: str | None = Field(None, description="The folder to look in. Default: the workspace.")


async def run(context: TurnContext, arguments: Arguments) -> Result:
    if arguments.pattern.count("**") > DEEP_WILDCARDS:
        raise Refusal(f'The pattern has more than {DEEP_WILDCARDS} "**". Use a simpler one.')
    access = context.access
    root, pattern = await in_thread(_starting_point, access, arguments)
    alternatives = [option.split("/") for option in expand_braces(pattern or "*")]
    first: list[str] = []
    count, prefix = 0, os.path.join(root, "")

    def take(name: str) -> None:
        nonlocal count
        parts = name.removeprefix(prefix).split("/")
        if any(_matches(parts, option) for option in alternatives) and access.may_read(Path(name)):
            count += 1
            bisect.insort(first, name)
            del first[PATHS:]

    await each_record(access, _argv(access, root), "\0", take)
    names = [display(access.workspace, Path(name)) for name in first]
    note = [f"(Showing {PATHS} of {count} files. Narrow the pattern or path to see the rest.)"] if count > PATHS else []
    return Result("\n".join(names + note) or "No files found.", {"paths": names, "count": count, "capped": bool(note)})


def _starting_point(access: Access, arguments: Arguments) -> tuple[Path, str]:
    """Starting at the folders that the pattern names is quicker, and finds files in ignored ones."""
    root, pattern = search_root(access, arguments.path), arguments.pattern
    leading = LEADING_FOLDERS.match(pattern)
    if not leading:
        return root, pattern if "/" in pattern else f"**/{pattern}"
    root = resolve(access, os.path.join(root, os.path.expanduser(leading[0])))
    if not access.may_read(root):
        raise Denied(access.mode)
    return root, pattern[leading.end() :]


def _argv(access: Access, root: Path) -> list[str]:
    if program := ripgrep(access):
        return [program, *RIPGREP_OPTIONS, "--files", "--glob=!.git", "--", str(root)]
    return ["sh", "-c", 'exec find "$0" -name .git -prune -o -type f -print0 2>/dev/null', str(root)]


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """Works from the end, since the file's own name rules out most paths."""
    if not pattern or not parts:
        return not parts and all(part == "**" for part in pattern)
    if pattern[-1] == "**":
        return len(pattern) == 1 or _matches(parts, pattern[:-1]) or _matches(parts[:-1], pattern)
    return fnmatchcase(parts[-1], pattern[-1]) and _matches(parts[:-1], pattern[:-1])


TOOL = Tool(
    name="glob",
    description="Find files by name. Skips what git ignores, unless the pattern or path names its folder.",
    arguments=Arguments,
    run=run,
    verb="Find",
    icon="folder-search",
    target="pattern",
    template="cards/glob.html",
    read_only=True,
    needs_workspace=True,
)
