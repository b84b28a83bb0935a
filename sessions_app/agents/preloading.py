"""Loads what a first turn needs while the person is still typing. It takes seconds, and an idle server goes without."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

from review_app.errors import Refusal
from sessions_app.agents.choices import Choice
from sessions_app.models import McpServer

importing = threading.Lock()
"""Two threads that import one package from different ends may each see the other's half of it."""


def load_for(choice: Choice) -> None:
    """Call it on a thread."""
    with importing, _without_collecting_garbage():
        if choice.is_agent:
            import_module("sessions_app.agents.acp.driver")
        else:
            _load_own_agent(choice)


def _load_own_agent(choice: Choice) -> None:
    from sessions_app.agents.llm.client import Client
    from sessions_app.agents.native import prompt
    from sessions_app.tools.catalog import TOOLS

    import_module("sessions_app.agents.native.driver")
    import_module("anyio._backends._asyncio")  # Otherwise the first connection imports it, on the event loop.
    import_module("bs4")  # It decodes the project's instructions.
    prompt.definitions_of(TOOLS.values())
    with suppress(Refusal):  # A turn that uses this model will say what is wrong with it.
        Client(choice)
    if McpServer.objects.filter(enabled=True).exists():
        import_module("sessions_app.tools.mcp.tools")


@contextmanager
def _without_collecting_garbage() -> Iterator[None]:
    """Imports make many objects and free few. Searching them again and again would take a third of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
