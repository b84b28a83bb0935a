import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field, JsonValue, TypeAdapter

from review_app.errors import Refusal
from sessions_app.executors import in_thread
from sessions_app.tools.base import PrintedCard, Result, Tool, TurnContext
from sessions_app.tools.files import saved_output
from sessions_app.tools.truncation import Capture, with_advice

if TYPE_CHECKING:
    from pydantic_monty import MontyError, ResourceLimits

CALLS_AT_ONCE = 10
# The clock runs only while the code does, not while it waits for a tool or an approval.
LIMITS: "ResourceLimits" = {
    "max_feed_duration_secs": 60,
    "max_memory": 256 * 1024 * 1024,
    "max_suspensions": 10_000,
    "max_total_sleep_secs": 600,
}
JSON_OBJECT = TypeAdapter(dict[str, JsonValue], config={"defer_build": True})


class Arguments(BaseModel):
    code: str = Field(min_length=1)
    description: str = Field("", description="A few words, for the user.")


@dataclass(frozen=True)
class CodeCard(PrintedCard):
    truncated: bool = False


class ToolCalls:
    """The code's calls to other tools. Monty runs each as a task, which it does not cancel when the code ends."""

    def __init__(self, context: TurnContext) -> None:
        self._context = context
        self._free_slots = asyncio.Semaphore(CALLS_AT_ONCE)
        self._running: set[asyncio.Task[str]] = set()
        self._ended = False
        self._fault: Exception | None = None

    def functions(self) -> dict[str, Callable[..., Awaitable[str]]]:
        return {tool.replace("-", "_"): self._function(tool) for tool in self._context.callable_tools}

    async def end(self) -> None:
        self._ended = True
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
        if self._fault:
            raise self._fault

    def _function(self, tool: str) -> Callable[..., Awaitable[str]]:
        async def function(*positional: Any, **arguments: Any) -> str:
            if positional:
                raise TypeError(f"{tool}() takes keyword arguments only")
            if self._ended:
                raise asyncio.CancelledError
            task = asyncio.create_task(self._call(tool, JSON_OBJECT.validate_python(arguments)))
            self._running.add(task)
            task.add_done_callback(self._running.discard)
            return await asyncio.shield(task)

        return function

    async def _call(self, tool: str, arguments: dict[str, Any]) -> str:
        async with self._free_slots:
            try:
                return await self._context.call(tool, arguments)
            except Refusal as refusal:
                raise RuntimeError(str(refusal)) from None
            except Exception as fault:
                # Such as the end of the turn, which the code must not be able to catch and forget.
                self._fault = fault
                raise


async def run(context: TurnContext, arguments: Arguments) -> Result:
    await in_thread(import_module, "pydantic_monty")
    from pydantic_monty import AsyncMonty, MontyError

    def show(stream: str, text: str) -> None:
        capture.add(text)
        context.emit(capture.text)

    calls = ToolCalls(context)
    with Capture(context.result_path) as capture:
        try:
            # A worker of its own, so that code which waits for an approval holds up no other chat.
            async with AsyncMonty(max_processes=1) as pool, pool.checkout(limits=LIMITS) as session:
                value = await session.feed_run(arguments.code, external_lookup=calls.functions(), print_callback=show)
        except MontyError as error:
            raise Refusal(_failure(error, capture)) from None
        finally:
            await calls.end()
        if value is not None:
            capture.add(value if isinstance(value, str) else repr(value))
    card = CodeCard(capture.text, truncated=capture.stored is not None)
    return Result(capture.text or "(no output)", card, stored=capture.stored)


def _failure(error: "MontyError", capture: Capture) -> str:
    from pydantic_monty import MontyRuntimeError, MontySyntaxError

    paragraphs = [str(error)]
    if isinstance(error, MontyRuntimeError | MontySyntaxError):
        paragraphs.append(error.display())
    printed = capture.text
    if capture.stored:
        printed = with_advice(printed, saved_output.how_to_read(capture.stored))
    if printed:
        paragraphs.append(f"Printed before that:\n{printed}")
    return "\n\n".join(paragraphs)


TOOL = Tool(
    name="run_code",
    description=(
        "Run Python in which your other tools are async functions that return text or raise RuntimeError: "
        'print(await read(file_path="a")). For loops, asyncio.gather or filtering; you get what it prints. '
        "It has json, re, math, datetime and asyncio, but no files, network or packages."
    ),
    arguments=Arguments,
    run=run,
    verb="Run code",
    icon="code",
    target="code",
    template="cards/code.html",
    card=CodeCard,
    intent=lambda arguments: CodeCard(),
)
