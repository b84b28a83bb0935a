"""Test connection: one real request, with the settings as typed."""

import asyncio
from importlib import import_module

from review_app.errors import Refusal
from sessions_app.agent.choices import Choice
from sessions_app.models import Account, LanguageModel, McpServer
from sessions_app.threads import in_thread
from sessions_app.tools import mcp

PATIENCE_SECONDS = 90


async def test(service: LanguageModel | McpServer, account: Account) -> str:
    if isinstance(service, McpServer):
        async with mcp.connected([service], None, account) as (tools, problems):
            if problems:
                raise Refusal(problems[0])
            return f"Connected. Its tools: {', '.join(tool.name.split('__', 2)[-1] for tool in tools) or 'none'}."
    module = await in_thread(import_module, "sessions_app.agent.client")
    client = await in_thread(module.Client, Choice("typed", service))
    try:
        await asyncio.wait_for(client.ask("Answer with one word.", "Say OK.", retries=0), PATIENCE_SECONDS)
    except TimeoutError:
        raise Refusal(f"{service} did not answer in {PATIENCE_SECONDS} seconds. Check the server.") from None
    return f"Connected. {service} answered."
