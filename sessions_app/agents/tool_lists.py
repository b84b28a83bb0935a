"""The list of tools to which a model can be limited."""

from collections.abc import Sequence
from difflib import get_close_matches

from sessions_app.tools import catalog

# An MCP server's tools are known only once it runs.
MCP_PREFIX = "mcp__"


def names_in(text: str) -> list[str]:
    return text.replace(",", " ").split()


def problem_with(names: Sequence[str]) -> str:
    """Empty if each name is a tool's."""
    for name in names:
        if name in catalog.TOOLS or name.startswith(MCP_PREFIX):
            continue
        if similar := get_close_matches(name.lower(), catalog.TOOLS, n=1):
            return f'There is no tool "{name}", but there is "{similar[0]}".'
        return f'There is no tool "{name}". The tools are {", ".join(catalog.TOOLS)}.'
    return ""
