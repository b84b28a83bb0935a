"""The tour's model: it streams a script, so that every feature can be seen without a key."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from typing import Any

from pydantic_ai import messages as ai
from pydantic_ai.models.function import AgentInfo, DeltaThinkingPart, DeltaToolCall

from sessions_app.agents.frames import FROM_ODA, SUMMARISED
from sessions_app.agents.tour.tour_script import JOB_ENDED, UNSCRIPTED, Reply, stop_for

SECONDS_A_WORD = 0.015
NOT_FROM_THE_PERSON = (FROM_ODA, SUMMARISED)


async def stream_reply(messages: list[ai.ModelMessage], info: AgentInfo) -> AsyncIterator[Any]:
    reply = _next_reply(messages) if info.function_tools else UNSCRIPTED.replies[0]
    for word in re.findall(r"\S+\s*", reply.reasoning):
        yield {0: DeltaThinkingPart(content=word)}
        await asyncio.sleep(4 * SECONDS_A_WORD)
    for word in re.findall(r"\S+\s*", reply.text):
        yield word
        await asyncio.sleep(SECONDS_A_WORD)
    for index, (tool, arguments) in enumerate(reply.calls, 1):
        yield {index: DeltaToolCall(name=tool, json_args=json.dumps(arguments))}


def _next_reply(messages: list[ai.ModelMessage]) -> Reply:
    """The model keeps no state: the last typed message picks the stop, and the replies since then the place in it."""
    prompt = ""
    replies_given = 0
    a_step_failed = False
    has_answered = False
    for message in messages:
        if isinstance(message, ai.ModelResponse):
            replies_given += 1
            has_answered = not message.tool_calls
        for part in message.parts:
            if isinstance(part, ai.ToolReturnPart) and str(part.content).startswith("Error: "):
                a_step_failed = True
            elif isinstance(part, ai.UserPromptPart) and _is_typed(part.content):
                prompt = str(part.content)
                replies_given = 0
                a_step_failed = has_answered = False
    if has_answered:  # Only a job's end starts a turn that nobody typed.
        return JOB_ENDED
    stop = stop_for(prompt)
    if a_step_failed:
        return Reply(stop.ending_after_failure)
    return stop.replies[min(replies_given, len(stop.replies) - 1)]


def _is_typed(content: Any) -> bool:
    """A step's pictures also come as a user's part, but with no words after them."""
    words = content if isinstance(content, str) else content[-1]
    return isinstance(words, str) and not words.startswith(NOT_FROM_THE_PERSON)
