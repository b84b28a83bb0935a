import hashlib
from collections import Counter
from functools import partial

from django.template.defaultfilters import pluralize
from pydantic import Field

from review_app.errors import Refusal
from review_app.storage.files import Missing, explained, open_regular
from sessions_app.tools import wider_retry
from sessions_app.tools.base import Card, Result, Tool, TurnContext
from sessions_app.tools.files.change_card import COMPARED_BYTES, WriteCard
from sessions_app.tools.files.changing import Change, Target, change_file
from sessions_app.tools.files.line_endings import ENDING, ending_at, joined_like
from sessions_app.tools.files.reads import Seen
from sessions_app.tools.files.text_files import encoded

BOM = "\ufeff"


class Arguments(wider_retry.Retry):
    file_path: str = Field(min_length=1)
    content: str


async def run(context: TurnContext, arguments: Arguments) -> Result:
    if arguments.file_path.endswith("/"):
        raise Refusal(f'cannot write "{arguments.file_path}": not a regular file')
    plan = partial(_plan, encoded(arguments.content, "content"))
    return await change_file(context, arguments, arguments.file_path, "write", plan)


def _plan(content: bytes, target: Target) -> Change:
    card = WriteCard.between(None, content, str(target.path))
    try:
        file = open_regular(target.access, target.path, verb="write")
    except Missing:
        target.unmasked(content.decode(), "", "write")
        return Change(content, None, card, f'Created "{target.name}".')
    with file, explained(target.access, target.path, "write"):
        seen = target.last_seen()
        if seen is None:
            raise Refusal(f'cannot overwrite existing "{target.name}" without reading it first')
        if hashlib.file_digest(file, "sha256").hexdigest() != seen.digest:
            raise target.stale("write")
        file.seek(0)
        old_text = file.read(COMPARED_BYTES).decode(errors="ignore")
        # The card will hold the old text, whose secrets can be learned only while the file has them.
        target.secrets.refresh([target.path])
        given = target.unmasked(content.decode(), old_text, "write")
        new_text = _in_the_style_of(old_text, given)
        card = card.over(file, new_text.encode())
    sentences = [f'Overwrote "{target.name}".']
    if lost := _unseen_lines_lost(seen, old_text, new_text):
        sentences.append(f"That removed {lost:,} line{pluralize(lost)} that you had not read.")
    if new_text.count("\r\n") < given.count("\r\n"):
        sentences.append("The file kept its line endings; to convert them, use a command.")
    return Change(new_text.encode(), seen.digest, card, " ".join(sentences))


def _in_the_style_of(old_text: str, new_text: str) -> str:
    """`read` shows neither a BOM nor line endings, so the model cannot be asked to keep them."""
    if old_text.startswith(BOM):
        new_text = BOM + new_text.removeprefix(BOM)
    if "\n" not in old_text:
        return new_text
    return joined_like(old_text, ENDING.split(new_text), ending_at(old_text, len(old_text)))


def _unseen_lines_lost(seen: Seen, old_text: str, new_text: str) -> int:
    """A line that the new text has too is not lost: the model may have seen it in a command's output."""
    if not seen.unseen:
        return 0
    old_lines = ENDING.split(old_text)
    unseen_lines: Counter[str] = Counter()
    for first, last in seen.unseen:
        unseen_lines.update(old_lines[first - 1 : last])
    removed_lines = Counter(old_lines) - Counter(ENDING.split(new_text))
    kept_lines = unseen_lines - removed_lines
    return seen.unseen_count - kept_lines.total()


def intent(arguments: Arguments) -> Card:
    return WriteCard.between(None, arguments.content.encode(errors="replace"))


TOOL = Tool(
    name="write",
    description="Create a text file, with any missing folders, or replace one that you have read.",
    arguments=Arguments,
    run=run,
    verb="Write",
    icon="file-plus",
    target="file_path",
    template="cards/change.html",
    card=WriteCard,
    intent=intent,
    needs_workspace=True,
)
