"""Wakes an idle agent for a message from the page. It then asks for the words itself, through its prompt's hook."""

import asyncio
import os
from contextlib import AsyncExitStack

from sessions_app.actions.console import prompts
from sessions_app.agents.acp.launch import Launch, Start
from sessions_app.agents.terminal.dialect import Dialect
from sessions_app.agents.terminal.hook_server import HookServer
from sessions_app.executors import in_database
from sessions_app.models import Session
from sessions_app.sandbox.network.chat_network import Link

COMMAND_SECONDS = 30


class Waker:
    def __init__(self, chat: Session, hooks: HookServer, dialect: Dialect, launch: Launch, link: Link) -> None:
        self._chat = chat
        self._hooks = hooks
        self._dialect = dialect
        self._launch = launch
        self._link = link
        self._woken_for: set[int] = set()

    async def wake_if_wanted(self, conversation: str) -> None:
        """Each message wakes it once. If that fails, the message goes with the next prompt."""
        waiting = {message.pk for message in await in_database(prompts.sent_from_the_page, self._chat)}
        if waiting - self._woken_for and (self._hooks.wake() or await self._run_command(conversation)):
            self._woken_for |= waiting

    async def _run_command(self, conversation: str) -> bool:
        """Returns whether the agent has one for that."""
        words = self._dialect.waking_command(conversation) if conversation else []
        if not words:
            return False
        command = await self._launch.prepare(self._link, Start(words))
        async with AsyncExitStack() as stack:
            master, terminal = os.openpty()
            stack.callback(os.close, master)
            stack.callback(os.close, terminal)
            process = await command.start(terminal=terminal)
            stack.push_async_callback(process.stop)
            await asyncio.wait([asyncio.create_task(process.wait())], timeout=COMMAND_SECONDS)
        return True
