"""The agent: ask the model, run its calls, and go on until it has nothing more to do."""

import asyncio
from itertools import groupby

from pydantic_ai.messages import ModelResponse

from review_app.errors import Refusal
from sessions_app.agent import compaction
from sessions_app.agent.failures import ContextOverflow
from sessions_app.agent.host import Host
from sessions_app.models import Entry, Step

MAX_REQUESTS = 500
MAX_IDENTICAL_FAILURES = 10
OVERFLOW_TRIES = 2
CUT_SHORT = {
    "length": "The reply reached the model's output limit. Continue to get the rest.",
    "content_filter": "The provider's content filter ended the reply. Reword the message, or pick another model.",
}


async def converse(host: Host) -> None:
    failures: list[str] = []
    for _ in range(MAX_REQUESTS):
        response = await _next_reply(host)
        calls = await host.record_reply(response)
        for call, step in zip(calls, await _run_calls(host, calls), strict=True):
            repeats = [text for text in failures if text == call.text]
            failures = [] if step.state == Step.State.SETTLED else [*repeats, call.text]
        if len(failures) >= MAX_IDENTICAL_FAILURES:
            raise Refusal(
                f"Oda stopped, because the same call failed {len(failures)} times in a row. Continue to go on."
            )
        if not calls and (reason := CUT_SHORT.get(response.finish_reason or "")):
            raise Refusal(reason)
        if not await host.deliver_steering() and not calls:
            return
    raise Refusal(f"Oda stopped after {MAX_REQUESTS} model requests in one turn. Continue to go on.")


async def _next_reply(host: Host) -> ModelResponse:
    await compaction.keep_room(host)
    for _ in range(OVERFLOW_TRIES):
        try:
            return await _request(host)
        except ContextOverflow:
            await compaction.after_overflow(host)
    return await _request(host)


async def _request(host: Host) -> ModelResponse:
    return await host.client.request(host.instructions, host.context.messages(), host.definitions, host.show)


async def _run_calls(host: Host, calls: list[Entry]) -> list[Step]:
    steps: list[Step] = []
    for read_only, neighbours in groupby(calls, host.is_read_only):
        if read_only:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(host.run(call)) for call in neighbours]
            steps += [task.result() for task in tasks]
        else:
            steps += [await host.run(call) for call in neighbours]
    return steps
