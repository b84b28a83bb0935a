"""A turn while it runs: the agent loop's `Host`."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from django.utils import timezone
from pydantic_ai.messages import ModelResponse
from pydantic_ai.tools import ToolDefinition

from review_app import recording
from sessions_app.actions import limits, news, record
from sessions_app.actions.leases import Lease, Stopped
from sessions_app.actions.running_step import RunningStep
from sessions_app.actions.turn_writer import TurnWriter
from sessions_app.agent import catalog, choices, compaction, loop, prompt
from sessions_app.agent.client import Client
from sessions_app.agent.context import Context, estimate
from sessions_app.agent.draft import Draft
from sessions_app.agent.entries import from_reply
from sessions_app.agent.usage import Usage
from sessions_app.models import Entry, McpServer, Step, Turn
from sessions_app.sandbox.policy import chat_access, recording_access
from sessions_app.threads import in_database, in_thread
from sessions_app.tools import mcp
from sessions_app.tools.base import Tool


class RunningTurn:
    client: Client
    context: Context
    instructions: str
    definitions: list[ToolDefinition]
    tools: dict[str, Tool[Any]]

    def __init__(self, turn: Turn, lease: Lease) -> None:
        self.turn, self.chat, self.lease = turn, turn.session, lease
        self.account = turn.session.owner.account
        self.writer = TurnWriter(turn)
        self.snapshot_taken = asyncio.Event()
        self.refused_retries: set[str] = set()
        self._news_revision = -1
        self.cancelled = False
        """Cancelling an approval ends the turn, once its step has been recorded."""

    async def work(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._take_snapshot())
                keepers = [group.create_task(keep()) for keep in (self.writer.keep_saving, self.writer.keep_announcing)]
                await self._converse()
                for keeper in keepers:
                    keeper.cancel()
        finally:
            with suppress(Stopped):
                await self.writer.save_progress()

    async def _take_snapshot(self) -> None:
        """Overlaps the first model request; steps wait for it."""
        if change_set := self.turn.change_set:
            await in_thread(lambda: recording.begin(change_set, recording_access(self.chat)))
        self.snapshot_taken.set()

    async def _converse(self) -> None:
        choice = await in_database(choices.require, self.chat.model_key)
        self.client = await in_thread(Client, choice)
        access = await in_database(chat_access, self.chat) if self.chat.workspace_id else None
        servers = await in_database(lambda: list(McpServer.objects.filter(enabled=True).order_by("name")))
        self.instructions = await in_thread(prompt.instructions_for, self.chat, self.account, access)
        async with mcp.connected(servers, access, self.account) as (mcp_tools, problems):
            offered = [*catalog.offered(self.chat, self.account), *mcp_tools]
            self.tools = {tool.name: tool for tool in offered if not choice.tools or tool.name in choice.tools}
            self.definitions = prompt.definitions_of(self.tools.values())
            schemas = json.dumps([(tool.description, tool.parameters_json_schema) for tool in self.definitions])
            self.context = await in_thread(Context.load, self.turn.version, estimate(self.instructions + schemas))
            if self.turn.kind == Turn.Kind.COMPACTION:
                await compaction.on_request(self)
                return
            notes = await in_thread(news.about_files, self.turn.version, self.context.entries)
            await self.record([*notes, *(record.note("problem", problem, shown=True) for problem in problems)])
            await self.deliver_steering()
            await loop.converse(self)

    def show(self, draft: Draft) -> None:
        self.writer.show(draft)

    def is_read_only(self, call: Entry) -> bool:
        tool = self.tools.get(call.data["tool"])
        return tool is not None and tool.read_only

    async def run(self, call: Entry) -> Step:
        return await RunningStep(self, Step.for_call(self.turn, call, self.writer.last_shown_seq)).run()

    def append(self, entries: Sequence[Entry]) -> None:
        """Inside `writer.write`."""
        record.append(self.chat, self.turn.version_id, entries, self.turn)
        self.context.add(entries)
        self.writer.last_shown_seq = max([self.writer.last_shown_seq, *(entry.seq for entry in entries if entry.shown)])

    async def record(self, entries: Sequence[Entry]) -> None:
        def change() -> None:
            self.append(entries)
            self._bill()

        if entries:
            await self.writer.write(change)

    async def record_reply(self, response: ModelResponse) -> list[Entry]:
        answer, calls = from_reply(response, self.context.call_ids)
        answer.data["reply"] = self.writer.end_reply()

        def change() -> None:
            self._settle_think(response.thinking or "")
            for call in calls:
                call.cites = [self.chat.last_seq + 1]
            self.append([answer, *calls])
            self._bill()

        await self.writer.write(change, draft=self.turn.draft)
        if calls and self.account.max_tokens_a_day is not None:
            await in_database(limits.check_tokens, self.account)
        return calls

    def _settle_think(self, reasoning: str) -> None:
        think, self.writer.think = self.writer.think, None
        if think or reasoning.strip():
            think = think or Step(turn=self.turn, tool=Step.THINK, after_seq=self.writer.last_shown_seq)
            think.state, think.result, think.ended = Step.State.SETTLED, reasoning, timezone.now()
            self.writer.save_step(think, "state", "result", "ended")

    def _bill(self) -> None:
        used, self.client.unbilled = self.client.unbilled, Usage()
        total = replace(Usage(**self.turn.usage) + used, context=self.context.tokens, window=self.client.window)
        self.turn.usage = asdict(total)
        limits.count_tokens(self.account, used.tokens)

    async def deliver_steering(self) -> bool:
        def change() -> bool:
            steering = news.take_steering(self.chat)
            self.append([*news.take_ended_jobs(self.chat), *steering])
            return bool(steering)

        # Steering and a job's end both raise the chat's revision, which the write just before has read.
        looked_at, self._news_revision = self._news_revision, self.chat.revision
        if looked_at == self.chat.revision:
            return False
        return await in_database(news.is_waiting, self.chat) and await self.writer.write(change)
