from typing import Literal

from pydantic import BaseModel, Field

from sessions_app.tools.base import Result, Tool, TurnContext


class Todo(BaseModel, str_strip_whitespace=True):
    content: str = Field(min_length=1, max_length=1000)
    status: Literal["pending", "in_progress", "completed"]


class Arguments(BaseModel):
    todos: list[Todo] = Field(max_length=200)


async def run(context: TurnContext, arguments: Arguments) -> Result:
    todos = [todo.model_dump() for todo in arguments.todos]
    await context.set_todos(todos)
    done = sum(todo.status == "completed" for todo in arguments.todos)
    now = next((todo.content for todo in arguments.todos if todo.status == "in_progress"), "")
    card = {"todos": todos, "done": done, "title": f"{done}/{len(todos)} {now}"}
    return Result(f"The checklist is saved: {done} of {len(todos)} done.", card)


TOOL = Tool(
    name="todo_write",
    description=(
        "Replace the checklist that the user sees. Use it for work of three steps or more: send the whole list each "
        "time, keep one step in_progress, and mark each completed as soon as it is."
    ),
    arguments=Arguments,
    run=run,
    verb="Steps",
    icon="list-checks",
    template="cards/todos.html",
)
