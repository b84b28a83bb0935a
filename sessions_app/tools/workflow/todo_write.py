from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from sessions_app.models.payloads import Checklist, Todo
from sessions_app.tools.base import Card, Result, Tool, TurnContext


class TodoItem(BaseModel, str_strip_whitespace=True):
    content: str = Field(min_length=1, max_length=1000)
    status: Literal["pending", "in_progress", "completed"]


class Arguments(BaseModel):
    todos: list[TodoItem] = Field(max_length=200)


@dataclass(frozen=True)
class ChecklistCard(Checklist, Card):
    @property
    def row_title(self) -> str:
        return f"{self.done}/{len(self.todos)} {self.now}"


async def run(context: TurnContext, arguments: Arguments) -> Result:
    todos = [Todo(content=item.content, status=item.status) for item in arguments.todos]
    await context.set_todos(todos)
    card = ChecklistCard(todos)
    return Result(f"The checklist is saved: {card.done} of {len(todos)} done.", card)


TOOL = Tool(
    name="todo_write",
    description=(
        "Replace the checklist that the user sees, for work of three steps or more. Keep one step in_progress, "
        "and mark each completed as soon as it is."
    ),
    arguments=Arguments,
    run=run,
    verb="Steps",
    icon="list-checks",
    template="cards/todos.html",
    card=ChecklistCard,
)
