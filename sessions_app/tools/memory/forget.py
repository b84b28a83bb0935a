from pydantic import BaseModel

from review_app.errors import Refusal
from sessions_app.executors import in_database
from sessions_app.models import Memory
from sessions_app.models.memory import EVERYWHERE
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.memory.note_card import NoteCard


class Arguments(BaseModel):
    id: int


async def run(context: TurnContext, arguments: Arguments) -> Result:
    note = await in_database(Memory.objects.holding_in(context.chat).filter(pk=arguments.id).first)
    if note is None:
        raise Refusal(f"there is no note {arguments.id} in this workspace's memory")
    if note.workspace_path == EVERYWHERE:
        await context.ask(f"forget this in all your workspaces: {note.text}")
    card = NoteCard.of(note)
    await in_database(note.delete)
    return Result(f"Forgot note {arguments.id}.", card)


TOOL = Tool(
    name="forget",
    description="Remove a note that no longer holds, by its number.",
    arguments=Arguments,
    run=run,
    verb="Forget",
    icon="bookmark-minus",
    template="cards/memory.html",
    row_template="memory/undo.html",
    card=NoteCard,
    offered=lambda chat, account: chat.parent_id is None,
    private=True,
)
