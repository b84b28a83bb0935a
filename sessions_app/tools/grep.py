from pathlib import Path

from pydantic import BaseModel, Field

from review_app.access import Access
from review_app.errors import Refusal
from review_app.files import display
from sessions_app.threads import in_thread
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.searching import RIPGREP_OPTIONS, each_record, expand_braces, ripgrep, search_root

MATCHES, LINE_CHARACTERS = 250, 300
Matches = dict[Path, list[tuple[int, str]]]


class Arguments(BaseModel):
    pattern: str = Field(min_length=1, description="A regular expression.")
    path: str | None = Field(None, description="A file or folder. Default: the workspace.")
    include: str | None = Field(None, description='A glob for the files to search, such as "*.{ts,tsx}".')


class Capped(Exception):
    pass


async def run(context: TurnContext, arguments: Arguments) -> Result:
    access = context.access
    root = await in_thread(search_root, access, arguments.path)
    matches: Matches = {}
    messages: list[str] = []
    count = 0

    def take(record: str) -> None:
        nonlocal count
        name, _, rest = record.partition("\0")
        number, _, text = rest.removesuffix("\r").partition(":")
        if not number.isdigit():
            messages.append(record)
        elif access.may_read(Path(name)):
            if count == MATCHES:
                raise Capped
            count += 1
            shown = text if len(text) <= LINE_CHARACTERS else text[:LINE_CHARACTERS] + "…"
            matches.setdefault(Path(name), []).append((int(number), shown))

    try:
        code = await each_record(access, _argv(access, arguments, root), "\n", take)
    except Capped:
        return _result(access, matches, count, capped=True)
    if code and messages and not matches:
        raise Refusal("The search could not run: " + "\n".join(messages[:10]))
    return _result(access, matches, count, capped=False)


def _argv(access: Access, arguments: Arguments, root: Path) -> list[str]:
    wanted = ["-e", arguments.pattern, "--", str(root)]
    if program := ripgrep(access):
        layout = ["--with-filename", "--line-number", "--crlf", "--max-columns=2000", "--max-columns-preview"]
        globs = [f"--glob={glob}" for glob in (_at_any_depth(arguments.include or ""), "!.git") if glob]
        return [program, *RIPGREP_OPTIONS, *layout, *globs, *wanted]
    globs = [f"--include={glob.rpartition('/')[2]}" for glob in expand_braces(arguments.include or "*")]
    return ["grep", "-rHnIsE", "--null", "--devices=skip", "--exclude-dir=.git", *globs, *wanted]


def _at_any_depth(glob: str) -> str:
    """ripgrep would anchor a glob with a slash at the workspace, even when the search starts further down."""
    return f"**/{glob.removeprefix('./')}" if "/" in glob and not glob.startswith("!") else glob


def _result(access: Access, matches: Matches, count: int, *, capped: bool) -> Result:
    files, lines = [], []
    for path, found in sorted(matches.items()):
        name = display(access.workspace, path)
        files.append({"path": name, "matches": found})
        lines += [name, *(f"  {number}: {text}" for number, text in found)]
    if capped:
        lines.append(f"(Showing the first {MATCHES} matches. Narrow the pattern, path or include to see the rest.)")
    return Result("\n".join(lines) or "No matches found.", {"files": files, "count": count, "capped": capped})


TOOL = Tool(
    name="grep",
    description="Find matching lines in files. Skips what git ignores, unless the path names it.",
    arguments=Arguments,
    run=run,
    verb="Search",
    icon="search",
    target="pattern",
    template="cards/grep.html",
    read_only=True,
    needs_workspace=True,
)
