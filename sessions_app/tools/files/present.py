from dataclasses import dataclass

from pydantic import BaseModel, Field

from review_app.access import Access
from review_app.storage.files import display, open_regular, resolve
from sessions_app.executors import in_thread
from sessions_app.tools.base import Card, Result, Tool, TurnContext


class File(BaseModel):
    path: str = Field(min_length=1)
    description: str | None = Field(None, max_length=1000)


class Arguments(BaseModel):
    files: list[File] = Field(min_length=1, max_length=50)


@dataclass(frozen=True)
class Delivered:
    path: str
    description: str


@dataclass(frozen=True)
class DeliveryCard(Card):
    files: list[Delivered]

    @property
    def row_title(self) -> str:
        return ", ".join(file.path for file in self.files)


async def run(context: TurnContext, arguments: Arguments) -> Result:
    descriptions = await in_thread(_checked, context.access, arguments.files)
    card = DeliveryCard([Delivered(name, description) for name, description in descriptions.items()])
    return Result(f"Handed over to the user: {card.row_title}", card)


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
    card=DeliveryCard,
    needs_workspace=True,
)
