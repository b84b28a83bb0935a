from pydantic import BaseModel, Field

from review_app.access import Access
from review_app.files import display, open_regular, resolve
from sessions_app.threads import in_thread
from sessions_app.tools.base import Result, Tool, TurnContext


class File(BaseModel):
    path: str = Field(min_length=1)
    description: str | None = Field(None, max_length=1000)


class Arguments(BaseModel):
    files: list[File] = Field(min_length=1, max_length=50)


async def run(context: TurnContext, arguments: Arguments) -> Result:
    descriptions = await in_thread(_checked, context.access, arguments.files)
    files = [{"path": name, "description": description} for name, description in descriptions.items()]
    names = ", ".join(descriptions)
    return Result(f"Handed over to the user: {names}", {"files": files, "title": names})


def _checked(access: Access, files: list[File]) -> dict[str, str]:
    descriptions = {}
    for file in files:
        path = resolve(access, file.path)
        open_regular(access, path, verb="present").close()
        descriptions[display(access.workspace, path)] = file.description or ""
    return descriptions


TOOL = Tool(
    name="present",
    description="Hand over finished files that the user asked for, such as a report. Not for ordinary code changes.",
    arguments=Arguments,
    run=run,
    verb="Deliver",
    icon="package",
    template="cards/present.html",
    needs_workspace=True,
)
