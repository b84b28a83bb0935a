import codecs
from functools import partial

from pydantic import Field

from review_app.errors import Refusal
from review_app.files import Missing, explained, open_regular
from sessions_app.tools import wider
from sessions_app.tools.base import Card, Result, Tool, TurnContext
from sessions_app.tools.changing import Change, Target, change_card, change_file
from sessions_app.tools.text_files import digest_of, encoded


class Arguments(wider.Retry):
    file_path: str = Field(min_length=1)
    content: str


async def run(context: TurnContext, arguments: Arguments) -> Result:
    if arguments.file_path.endswith("/"):
        raise Refusal(f'cannot write "{arguments.file_path}": not a regular file')
    plan = partial(_plan, encoded(arguments.content, "content"))
    return await change_file(context, arguments, arguments.file_path, "write", plan)


def _plan(content: bytes, target: Target) -> Change:
    try:
        file = open_regular(target.access, target.path, verb="write")
    except Missing:
        return Change(content, None, None, f'Created "{target.name}".')
    with file, explained(target.access, target.path, "write"):
        seen = target.digest_when_read()
        if seen is None:
            raise Refusal(f'cannot overwrite existing "{target.name}" without reading it first')
        if digest_of(file) != seen:
            raise target.stale("write")
        file.seek(0)
        if file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
            content = codecs.BOM_UTF8 + content.removeprefix(codecs.BOM_UTF8)
    return Change(content, seen, None, f'Overwrote "{target.name}".')


def intent(arguments: Arguments) -> Card:
    return change_card(None, arguments.content.encode(errors="replace"))


TOOL = Tool(
    name="write",
    description=(
        "Create a text file, with any missing folders, or replace one that you have read. "
        "To change part of a file, use edit."
    ),
    arguments=Arguments,
    run=run,
    verb="Write",
    icon="file-plus",
    target="file_path",
    template="cards/change.html",
    intent=intent,
    needs_workspace=True,
)
