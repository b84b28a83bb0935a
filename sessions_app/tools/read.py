import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from pydantic import BaseModel, Field

from review_app.access import Access
from review_app.errors import Refusal
from review_app.files import display, explained, open_regular, resolve
from sessions_app.threads import in_thread
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.text_files import CHUNK_BYTES, MIB, check_size, new_hash, remember_read, text_chunks
from sessions_app.tools.truncation import RESULT_BYTES

LINES, LINE_CHARACTERS = 2000, 2000
# With its closing line, a window stays small enough not to be stored apart.
WINDOW_BYTES = RESULT_BYTES - 200
# Every read hashes the whole file, and Stop has to wait for that.
FILE_BYTES = 1024 * MIB
EXCERPT_LINES, EXCERPT_CHARACTERS = 40, 300


class Arguments(BaseModel):
    file_path: str = Field(min_length=1)
    offset: int | None = Field(None, ge=1, description="The first line, from 1.")
    limit: int | None = Field(None, ge=1, description="How many lines; at most 2000.")


@dataclass
class Survey:
    digest: str
    lines: int
    start: int
    """The byte at which the wanted line begins."""


async def run(context: TurnContext, arguments: Arguments) -> Result:
    return await in_thread(_read, context.access, context.turn.version_id, arguments)


def _read(access: Access, version_id: int, arguments: Arguments) -> Result:
    path = resolve(access, arguments.file_path)
    name, first = display(access.workspace, path), arguments.offset or 1
    with open_regular(access, path) as file, explained(access, path, "read"):
        check_size(file, name, "read", FILE_BYTES)
        survey = _survey(file, name, first)
        if first > max(survey.lines, 1):
            raise Refusal(f'cannot read "{name}": offset {first} is past its end; it has {survey.lines} lines')
        file.seek(survey.start)
        lines = list(islice(_window(file, first), min(arguments.limit or LINES, LINES)))
    remember_read(version_id, path, survey.digest)
    last = first + len(lines) - 1
    numbered = [f"{number}: {line}" for number, line in enumerate(lines, first)]
    if last < survey.lines:
        numbered.append(f"(Showing lines {first}-{last} of {survey.lines}. Use offset={last + 1} to continue.)")
    card = {
        "path": str(path),
        "line": first,
        "last": last,
        "total": survey.lines,
        "partial": len(lines) > EXCERPT_LINES,
        "excerpt": [_shortened(line, EXCERPT_CHARACTERS, "…") for line in lines[:EXCERPT_LINES]],
    }
    return Result("\n".join(numbered) or "(The file is empty.)", card)


def _survey(file: BinaryIO, name: str, wanted: int) -> Survey:
    content, newlines, position, start, chunk = new_hash(), 0, 0, 0, b""
    for chunk in text_chunks(file, name, "read"):
        content.update(chunk)
        if wanted == 1 and position == 0 and chunk.startswith(codecs.BOM_UTF8):
            start = len(codecs.BOM_UTF8)
        count, to_skip = chunk.count(b"\n"), wanted - 1 - newlines
        if 0 < to_skip <= count:
            start = position + len(chunk) - len(chunk.split(b"\n", to_skip)[-1])
        newlines += count
        position += len(chunk)
    unfinished_line = position > start and not chunk.endswith(b"\n")
    return Survey(content.hexdigest(), newlines + unfinished_line, start)


def _window(file: BinaryIO, number: int) -> Iterator[str]:
    room = WINDOW_BYTES
    while raw := file.readline(4 * LINE_CHARACTERS + 4):
        text = raw.removesuffix(b"\r\n").removesuffix(b"\n").decode(errors="ignore")
        line = _shortened(text, LINE_CHARACTERS, f"… (line cut at {LINE_CHARACTERS} characters)")
        room -= len(f"{number}: {line}\n".encode())
        if room < 0:
            return
        yield line
        number += 1
        while raw and not raw.endswith(b"\n"):
            raw = file.readline(CHUNK_BYTES)


def _shortened(line: str, length: int, mark: str) -> str:
    return line if len(line) <= length else line[:length] + mark


TOOL = Tool(
    name="read",
    description=(
        'Read a UTF-8 text file as numbered lines ("12: text"; the prefix is not part of the file). '
        "A long file comes in windows. Read a file before you edit or overwrite it."
    ),
    arguments=Arguments,
    run=run,
    verb="Read",
    icon="file-text",
    target="file_path",
    template="cards/read.html",
    read_only=True,
    needs_workspace=True,
)
