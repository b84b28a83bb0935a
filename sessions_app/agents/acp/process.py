"""An agent's process, and the messages to and from it."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection
from django.utils import timezone
from pydantic import ValidationError

from review_app.errors import Refusal
from sessions_app import sandbox
from sessions_app.agents import programs
from sessions_app.agents.acp import codex_key, messages
from sessions_app.agents.acp.controls import Controls
from sessions_app.agents.acp.launch import Launch
from sessions_app.agents.acp.lending import Tools
from sessions_app.agents.acp.lending_server import LendingServer
from sessions_app.executors import in_thread, uninterrupted
from sessions_app.sandbox.network.chat_network import Link
from sessions_app.tools.error_output import QUOTED_BYTES, ErrorOutput
from sessions_app.tools.shell.open_ports import PortWatcher

START_SECONDS = 120
FORK_SECONDS = 30
WAITING_MESSAGES = 20_000
WAITING_BYTES = 64_000_000
NOT_SIGNED_IN = -32000
# Serving `fs` or `terminal` would act for the agent outside its sandbox.
CLIENT = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {"_meta": {"terminal_output": True}}}


@dataclass(frozen=True)
class Heard:
    """An update. Or a request for permission or a lent tool's call, which has an `answer` to fill in."""

    content: Any
    size: int = 0
    answer: "asyncio.Future[dict[str, Any]] | None" = None
    at: datetime = field(default_factory=timezone.now)


class Declined(Refusal):
    """The agent answered a request with an error."""


class NotSignedIn(Declined):
    """The agent wants a sign-in first."""


class AgentProcess:
    """A hosted agent, and Oda's requests to it.

    It is also the transport of the library's connection, whose own would reorder updates and pass over rubbish.
    """

    def __init__(self, launch: Launch, link: Link, process: sandbox.Process, errors: ErrorOutput) -> None:
        self.launch = launch
        self.name = launch.program.name
        self.capabilities = messages.Capabilities()
        self.controls = Controls()
        self.lent_tools: Tools = {}
        self.session_id = ""
        self.cost = 0.0
        """The total that it last reported for the conversation."""
        self.can_fork = False
        self.has_ended = False
        self._lender: LendingServer | None = None
        self._session_options = launch.session_options
        self._link = link
        self._process = process
        self._port_watcher: asyncio.Task[None] | None = None
        self._fault = ""
        self._errors = errors
        self._updates: asyncio.Queue[Heard | None] | None = None
        self._waiting_bytes = 0
        self._connection = Connection(self._serve, self)

    @classmethod
    async def start(cls, launch: Launch) -> "AgentProcess":
        """The caller must stop it."""
        errors = ErrorOutput()
        link = await uninterrupted(in_thread(launch.open_link))
        try:
            command = await launch.prepare(link)
            return cls(launch, link, await command.start(errors.add), errors)
        except BaseException:
            link.close()
            raise

    async def greet(self) -> None:
        greeting = messages.Greeting.model_validate(await self._request_in_time("initialize", CLIENT))
        if greeting.protocol_version != PROTOCOL_VERSION:
            versions = f"version {greeting.protocol_version} of the protocol, and Oda version {PROTOCOL_VERSION}"
            raise Refusal(f"{self.name} speaks {versions}. Use another release of it.")
        self.capabilities = greeting.agent_capabilities
        self.can_fork = self.capabilities.load_session and self.capabilities.has("fork")

    def lend(self, tools: Tools) -> None:
        """Offers the agent these tools of Oda's. Call it before a conversation is opened."""
        if tools and self.capabilities.mcp_capabilities.http:
            self.lent_tools = tools
            self._lender = LendingServer(tools, self._ask_the_turn, self._link.bound_socket())
            self._session_options["mcpServers"] = [self._lender.description()]

    async def reopen(self, session_id: str) -> None:
        """Leaves `session_id` empty if it cannot. The agent replays its history meanwhile, and nobody listens."""
        if self.capabilities.load_session:
            with suppress(Declined):
                opened = await self._request_signed_in(
                    "session/load", self._session_options | {"sessionId": session_id}
                )
                self.controls.take_settings(opened)
                self.session_id = session_id

    async def open_new(self) -> None:
        opened = await self._request_signed_in("session/new", self._session_options)
        self.controls.take_settings(opened)
        self.session_id = messages.NewSession.model_validate(opened).session_id

    async def set(self, setting_id: str, value: str) -> None:
        method, parameters = self.controls.request_to_set(setting_id, value)
        answered = await self._request_in_time(method, parameters | {"sessionId": self.session_id})
        self.controls.set(setting_id, value)
        self.controls.take_settings(answered)

    async def fork(self) -> str:
        """Returns the id of a copy of the conversation. The agent stays in the original."""
        parameters = self.launch.session_options | {"sessionId": self.session_id}
        forked = await self._request_in_time("session/fork", parameters, FORK_SECONDS)
        try:
            copy_id = messages.NewSession.model_validate(forked).session_id
        except ValidationError:
            copy_id = self.session_id
        if copy_id == self.session_id:
            raise self.failure("gave its fork no id of its own")
        if self.capabilities.has("close"):
            await self._request_in_time("session/close", {"sessionId": copy_id}, FORK_SECONDS)
        return copy_id

    async def delete(self, session_id: str) -> None:
        with suppress(Declined):
            await self._request_in_time("session/delete", {"sessionId": session_id}, FORK_SECONDS)

    @contextmanager
    def prompting(self, blocks: list[dict[str, str]]) -> Iterator["asyncio.Task[Any]"]:
        """Inside it, `next_heard` gives what the agent says, and then None once the task has its result."""
        if self._port_watcher is None:
            # The ports that it has opened by now are its own, and no app's.
            watcher = PortWatcher(self.launch.chat, self._link, self._process)
            self._port_watcher = asyncio.create_task(watcher.run(only_new=True))
        updates: asyncio.Queue[Heard | None] = asyncio.Queue()
        self._updates = updates
        self._waiting_bytes = 0
        task = asyncio.create_task(self._request("session/prompt", {"sessionId": self.session_id, "prompt": blocks}))
        task.add_done_callback(lambda _: updates.put_nowait(None))
        try:
            yield task
        finally:
            self._updates = None
            if not task.cancel() and not task.cancelled():
                task.exception()  # Or asyncio would log a failure that another one has overtaken.
            while not updates.empty():
                if (heard := updates.get_nowait()) and heard.answer and not heard.answer.done():
                    heard.answer.set_result(messages.NO_ANSWER)

    async def next_heard(self) -> Heard | None:
        assert self._updates
        heard = await self._updates.get()
        if heard:
            self._waiting_bytes -= heard.size
        return heard

    async def interrupt(self) -> None:
        with suppress(ConnectionError):
            await self._connection.send_notification("session/cancel", {"sessionId": self.session_id})

    async def stop(self) -> None:
        """Ends its commands too, which `session/cancel` does not do in every agent."""
        self.has_ended = True
        await self._process.stop()
        if self._port_watcher and self._port_watcher.cancel():
            await asyncio.wait([self._port_watcher])
        await self._connection.close()
        if self._lender:
            await self._lender.stop()
        self._link.close()

    def failure(self, what_it_did: str) -> Refusal:
        return Refusal(self._with_last_words(f"{self.name} {what_it_did}."))

    def _with_last_words(self, message: str) -> str:
        keys = self.launch.keys().values()
        if printed := self._errors.text(keys):
            message += f" Its last words:\n{printed}"
        for key in filter(None, keys):
            message = message.replace(key, "[hidden]")
        return message

    async def _request_signed_in(self, method: str, parameters: dict[str, Any]) -> Any:
        """Turns to a key only when asked for a sign-in, so that the person's own comes first."""
        try:
            return await self._request_in_time(method, parameters)
        except NotSignedIn:
            if self.launch.program is not programs.CODEX:
                raise
            authentication = await in_thread(lambda: codex_key.authentication(self.launch.environment()))
            if authentication is None:
                raise
        await self._request_in_time("authenticate", authentication)
        return await self._request_in_time(method, parameters)

    async def _request_in_time(self, method: str, parameters: dict[str, Any], seconds: int = START_SECONDS) -> Any:
        try:
            async with asyncio.timeout(seconds):
                return await self._request(method, parameters)
        except TimeoutError:
            raise self.failure(f"was not ready after {seconds} seconds, and was stopped") from None

    async def _request(self, method: str, parameters: dict[str, Any]) -> Any:
        try:
            return await self._connection.send_request(method, parameters)
        except RequestError as error:
            if error.code == NOT_SIGNED_IN:
                raise NotSignedIn(f"{self.name} is not signed in. {self.launch.program.sign_in}") from error
            said = f"{error} {json.dumps(error.data) if error.data else ''}".strip()[:QUOTED_BYTES]
            raise Declined(self._with_last_words(f"{self.name} failed: {said}.")) from error
        except ConnectionError:
            await self._process.stop()
            raise self.failure(self._fault or "ended before it had answered") from None

    async def _serve(self, method: str, parameters: Any, is_notification: bool) -> Any:
        if is_notification:
            return None
        if method != "session/request_permission":
            raise RequestError.method_not_found(method)
        return await self._ask_the_turn(parameters)

    async def _ask_the_turn(self, request: Any) -> dict[str, Any]:
        if self._updates is None:
            return messages.NO_ANSWER
        answer: asyncio.Future[dict[str, Any]] = asyncio.get_running_loop().create_future()
        self._updates.put_nowait(Heard(request, answer=answer))
        return await answer

    async def send(self, message: dict[str, Any]) -> None:
        self._process.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        while line := await self._next_line():
            if not line.strip():
                continue
            message = _message_in(line)
            if message is None:
                self._errors.add_line(line)
                self._fault = "printed something that is not the Agent Client Protocol, and was stopped"
                break
            if message.get("method") != "session/update":
                return message
            self._pass_on(message.get("params"), len(line))
        await self.close()
        return None

    async def close(self) -> None:
        self.has_ended = True
        self._process.terminate()

    async def _next_line(self) -> bytes:
        """Empty at the end."""
        # A request's task takes its place among the updates now. It also keeps a flood from holding up other chats.
        await asyncio.sleep(0)
        is_flooded = self._updates and (self._updates.qsize() > WAITING_MESSAGES or self._waiting_bytes > WAITING_BYTES)
        if not is_flooded:
            with suppress(ValueError):  # The line is longer than the limit.
                return await self._process.output.readline()
        self._fault = "sent more than Oda can take, and was stopped"
        return b""

    def _pass_on(self, parameters: Any, size: int) -> None:
        # The first updates of a conversation may overtake its id.
        if not isinstance(parameters, dict) or self.session_id not in ("", parameters.get("sessionId")):
            return
        self.controls.take_update(parameters.get("update"))
        if self._updates:
            self._waiting_bytes += size
            self._updates.put_nowait(Heard(parameters.get("update"), size))


def _message_in(line: bytes) -> dict[str, Any] | None:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return None
    is_message = isinstance(message, dict) and "jsonrpc" in message
    if is_message and isinstance(message.get("error", {}), dict):
        return dict(message)
    return None
