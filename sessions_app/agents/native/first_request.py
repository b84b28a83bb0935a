"""The size of a chat's first request, for judging a model's settings before any chat uses them."""

from collections.abc import Sequence

from sessions_app.agents.llm import measuring
from sessions_app.agents.native import prompt
from sessions_app.tools import catalog


def tokens_with(tool_names: Sequence[str]) -> int:
    """No names stand for all the tools. A project's own instructions come on top of this."""
    tools = [tool for tool in catalog.TOOLS.values() if tool.name in tool_names or not tool_names]
    return measuring.overhead_of(prompt.ROLE, prompt.definitions_of(tools))
