from collections.abc import Sequence
from typing import Protocol

from pydantic_ai.messages import ModelResponse
from pydantic_ai.tools import ToolDefinition

from sessions_app.agent.client import Client
from sessions_app.agent.context import Context
from sessions_app.agent.draft import Draft
from sessions_app.models import Entry, Step


class Host(Protocol):
    """The loop's view of its turn. Tools get a narrower one, `TurnContext`."""

    client: Client
    context: Context
    instructions: str
    definitions: list[ToolDefinition]

    def show(self, draft: Draft) -> None: ...

    def is_read_only(self, call: Entry) -> bool: ...

    async def record(self, entries: Sequence[Entry]) -> None: ...

    async def record_reply(self, response: ModelResponse) -> list[Entry]:
        """Returns the calls in it."""

    async def run(self, call: Entry) -> Step: ...

    async def deliver_steering(self) -> bool:
        """Adds what the person sent meanwhile to the context, and says whether there was anything."""
