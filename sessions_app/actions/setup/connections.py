"""Talking to a provider outside any chat, also with a model's fields as they were typed."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

from review_app.errors import Refusal
from sessions_app.agents.choices import Choice
from sessions_app.agents.llm.tokens import COMFORTABLE_WINDOW, leaves_room_for_a_chat
from sessions_app.executors import in_thread
from sessions_app.models import LanguageModel

TEST_SECONDS = 90
LIST_SECONDS = 45


async def test(model: LanguageModel) -> str:
    """Makes one real request, and says how it went."""
    about_window = await try_out(Choice("typed", model))
    return f"Connected. {model} answered. {about_window}".strip()


async def try_out(choice: Choice) -> str:
    """Makes one real request, and returns what a local server says of its context window. Refuses if it fails."""
    module = await _load("client")
    client = await in_thread(module.Client, choice)
    async with _waiting_for(str(choice.model), TEST_SECONDS):
        await client.ask_server_for_limits()
        await client.request(module.Request.asking("Answer with one word.", "Say OK."), retries=0)
    return await in_thread(_about_window, client.capabilities, choice)


def first_request_tokens(tool_names: Sequence[str]) -> int:
    tokens: int = import_module("sessions_app.agents.native.prompt").first_request_tokens(tool_names)
    return tokens


def _about_window(capabilities: Any, choice: Choice) -> str:
    if not (capabilities.program and capabilities.stated_window):
        return ""
    size = f"Its context window in {capabilities.program.name} is {capabilities.stated_window:,} tokens"
    needed = first_request_tokens(choice.tools)
    if not leaves_room_for_a_chat(capabilities.stated_window, needed):
        raise Refusal(
            f"{choice.label} answered. {size}, which is too small: Oda's first request takes about {needed:,}. "
            f"{capabilities.window_remedy} Or offer it fewer tools."
        )
    if capabilities.stated_window < COMFORTABLE_WINDOW:
        return f"{size}, so Oda will often have to summarise. {capabilities.window_remedy}"
    return f"{size}."


async def model_names(model: LanguageModel) -> list[str]:
    """`model` is never saved. The library wants a name to make a client, in OpenRouter's case with a slash."""
    model.name = "any/model"
    model.tools = ""
    connection = Choice("typed", model).connection()
    listing = await _load("listing")
    async with _waiting_for("The provider", LIST_SECONDS):
        names: list[str] = await listing.model_names(connection)
    if not names:
        raise Refusal("The server lists no models. Download or load one there first.")
    return names


async def _load(name: str) -> Any:
    """Imports a module of `llm` on a thread. Its libraries take seconds, and no other page needs them."""
    return await in_thread(import_module, f"sessions_app.agents.llm.{name}")


@asynccontextmanager
async def _waiting_for(who: str, seconds: int) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise Refusal(f"{who} did not answer in {seconds} seconds. Check the server.") from None
