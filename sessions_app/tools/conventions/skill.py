"""Skills in the open SKILL.md format: the model is told their names, and loads one when it fits the task."""

from pydantic import BaseModel, Field

from review_app.access import Access
from review_app.errors import Refusal
from sessions_app.executors import in_thread
from sessions_app.models import Account
from sessions_app.sandbox.policy import chat_access
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.conventions.library import Recipe, find_skills


class Arguments(BaseModel):
    name: str = Field(min_length=1)


def list_skills(access: Access, account: Account) -> list[Recipe]:
    """Those that the model may load."""
    return [skill for skill in find_skills(access, account).recipes.values() if skill.is_for_the_model]


async def run(context: TurnContext, arguments: Arguments) -> Result:
    found = await in_thread(list_skills, context.access, context.account)
    skills = {skill.name: skill for skill in found}
    if arguments.name not in skills:
        names = ", ".join(skills) or "none"
        raise Refusal(f'There is no skill named "{arguments.name}". The skills here are: {names}.')
    return Result(skills[arguments.name].instructions)


TOOL = Tool(
    name="skill",
    description="Load a listed skill's instructions.",
    arguments=Arguments,
    run=run,
    verb="Load skill",
    icon="book-open",
    target="name",
    read_only=True,
    needs_workspace=True,
    offered=lambda chat, account: bool(list_skills(chat_access(chat), account)),
)
