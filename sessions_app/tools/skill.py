"""Skills in the open SKILL.md format: the model is told their names, and loads one when it fits the task."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from review_app.access import Access
from review_app.errors import Refusal
from sessions_app.models import Account
from sessions_app.threads import in_thread
from sessions_app.tools.base import Result, Tool, TurnContext
from sessions_app.tools.instructions import read_instructions

FOLDERS = (".agents/skills", ".claude/skills")
MOST_SKILLS, NAME_CHARACTERS, DESCRIPTION_CHARACTERS = 200, 64, 1024
FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    path: Path


class Arguments(BaseModel):
    name: str = Field(min_length=1)


def list_skills(access: Access, account: Account) -> list[Skill]:
    """The workspace's skill wins over one of the same name in the home folder."""
    homes = [access.workspace, Path.home()] if account.is_trusted else [access.workspace]
    paths = [path for home in homes for folder in FOLDERS for path in sorted((home / folder).glob("*/SKILL.md"))]
    skills: dict[str, Skill] = {}
    for path in paths[:MOST_SKILLS]:
        if skill := _parse(access, path):
            skills.setdefault(skill.name, skill)
    return list(skills.values())


def _parse(access: Access, path: Path) -> Skill | None:
    import yaml

    try:
        found = FRONT_MATTER.match(read_instructions(access, str(path)))
        fields = yaml.load(found[1], yaml.BaseLoader) if found else None
    except (Refusal, yaml.YAMLError, RecursionError):
        return None
    if not isinstance(fields, dict):
        return None
    name, description = fields.get("name") or path.parent.name, fields.get("description")
    if not (isinstance(name, str) and isinstance(description, str) and description):
        return None
    return Skill(" ".join(name.split())[:NAME_CHARACTERS], " ".join(description.split())[:DESCRIPTION_CHARACTERS], path)


async def run(context: TurnContext, arguments: Arguments) -> Result:
    return await in_thread(_load, context.access, context.account, arguments.name)


def _load(access: Access, account: Account, name: str) -> Result:
    skills = {skill.name: skill for skill in list_skills(access, account)}
    if name not in skills:
        raise Refusal(f'There is no skill named "{name}". The skills here are: {", ".join(skills) or "none"}.')
    path = skills[name].path
    text = read_instructions(access, str(path))
    found = FRONT_MATTER.match(text)
    body = text[found.end() if found else 0 :].strip()
    return Result(f"The paths in this skill start at {path.parent}\n\n{body}")


TOOL = Tool(
    name="skill",
    description="Load a listed skill's instructions. Do it first when a task fits the skill's description.",
    arguments=Arguments,
    run=run,
    verb="Load skill",
    icon="book-open",
    target="name",
    read_only=True,
    needs_workspace=True,
)
