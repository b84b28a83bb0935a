"""The channel layer of an Oda without Redis."""

import asyncio
import uuid
from collections import defaultdict
from typing import Any

from channels.layers import BaseChannelLayer

Message = dict[str, Any]


class InMemoryLayer(BaseChannelLayer):
    """Hands messages to the groups of this process, from its one event loop.

    Channels' own layer ends each membership after a day, and searches all channels for expired messages at every
    streamed word. Here nothing expires, because `announce.listening` always leaves the groups that it joined.
    """

    extensions = ["groups"]

    def __init__(self) -> None:
        super().__init__()
        self._queues: dict[str, asyncio.Queue[Message]] = {}
        self._members: dict[str, set[str]] = defaultdict(set)
        self._groups_of: dict[str, set[str]] = defaultdict(set)

    async def new_channel(self) -> str:
        return uuid.uuid4().hex

    async def group_add(self, group: str, channel: str) -> None:
        self._queues.setdefault(channel, asyncio.Queue())
        self._members[group].add(channel)
        self._groups_of[channel].add(group)

    async def group_discard(self, group: str, channel: str) -> None:
        self._members[group].discard(channel)
        if not self._members[group]:
            del self._members[group]
        self._groups_of[channel].discard(group)
        if not self._groups_of[channel]:
            del self._groups_of[channel]
            self._queues.pop(channel, None)

    async def group_send(self, group: str, message: Message) -> None:
        for channel in self._members.get(group, ()):
            self._queues[channel].put_nowait(message)

    async def receive(self, channel: str) -> Message:
        return await self._queues[channel].get()
