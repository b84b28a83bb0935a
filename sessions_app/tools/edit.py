from functools import partial

from pydantic import Field

from review_app.errors import Refusal
from review_app.files import digest, explained, open_regular
from sessions_app.tools import wider
from sessions_app.tools.base import Card, Result, Tool, TurnContext
from sessions_app.tools.changing import Change, Target, change_card, change_file
from sessions_app.tools.replacing import replace
from sessions_app.tools.text_files import MIB, check_size, encoded, text_chunks

FILE_BYTES = 32 * MIB


class Arguments(wider.Retry):
    file_path: str = Field(min_length=1)
    old_string: str = Field(description="The exact text to replace, without the line numbers that read adds.")
    new_string: str
    replace_all: bool | None = Field(None, description="Replace all matches.")


async def run(context: TurnContext, arguments: Arguments) -> Result:
    if not arguments.old_string:
        raise Refusal("old_string is empty. Name the text to replace, or use write for a whole file.")
    if arguments.old_string == arguments.new_string:
        raise Refusal("old_string and new_string are the same, so there is nothing to change.")
    return await change_file(context, arguments, arguments.file_path, "edit", partial(_plan, arguments))


def _plan(arguments: Arguments, target: Target) -> Change:
    with open_regular(target.access, target.path, verb="edit") as file, explained(target.access, target.path, "edit"):
        check_size(file, target.name, "edit", FILE_BYTES)
        before = b"".join(text_chunks(file, target.name, "edit"))
    seen = target.digest_when_read()
    if seen is None:
        raise Refusal(f'cannot edit "{target.name}" without reading it first')
    if seen != digest(before):
        raise target.stale("edit")
    text, count = replace(
        before.decode(),
        arguments.old_string,
        arguments.new_string,
        everywhere=bool(arguments.replace_all),
        name=target.name,
    )
    after = encoded(text, "new_string")
    if after == before:
        raise Refusal(f'the edit would leave "{target.name}" as it is; to convert line endings, use write or a command')
    places = "" if count == 1 else f" in {count} places"
    return Change(after, seen, before, f'Edited "{target.name}"{places}.')


def intent(arguments: Arguments) -> Card:
    return change_card(_whole_lines(arguments.old_string), _whole_lines(arguments.new_string))


def _whole_lines(text: str) -> bytes:
    return (text and text.removesuffix("\n") + "\n").encode(errors="replace")


TOOL = Tool(
    name="edit",
    description=(
        "Replace exact text in a file that you have read. old_string must match one place, unless replace_all is set. "
        "Line endings are taken care of."
    ),
    arguments=Arguments,
    run=run,
    verb="Edit",
    icon="file-pen",
    target="file_path",
    template="cards/change.html",
    intent=intent,
    needs_workspace=True,
)
