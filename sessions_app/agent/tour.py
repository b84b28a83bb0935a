"""The tour's model: it streams a script, so that every feature can be seen without a key."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from typing import Any

from pydantic_ai import messages as ai
from pydantic_ai.models.function import AgentInfo, DeltaThinkingPart, DeltaToolCall, FunctionModel

from sessions_app.agent.entries import FRAMES
from sessions_app.agent.tour_script import UNSCRIPTED, Reply, stop_for
from sessions_app.models import Entry

SECONDS_A_WORD = 0.015
NOT_FROM_THE_PERSON = (FRAMES[Entry.Type.NOTE].format(""), FRAMES[Entry.Type.SUMMARY].format(""))


def scripted_model(name: str) -> FunctionModel:
    return FunctionModel(stream_function=_stream, model_name=name)


async def _stream(messages: list[ai.ModelMessage], info: AgentInfo) -> AsyncIterator[Any]:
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
    prompt, replies, failed = "", 0, False
    for message in messages:
        replies += isinstance(message, ai.ModelResponse)
        for part in message.parts:
            if isinstance(part, ai.ToolReturnPart):
                failed |= str(part.content).startswith("Error: ")
            elif isinstance(part, ai.UserPromptPart) and _is_typed(part.content):
                prompt, replies, failed = str(part.content), 0, False
    stop = stop_for(prompt)
    return Reply(stop.ending_after_failure) if failed else stop.replies[min(replies, len(stop.replies) - 1)]


def _is_typed(content: Any) -> bool:
    """A step's pictures also come as a user's part, but with no words after them."""
    words = content if isinstance(content, str) else content[-1]
    return isinstance(words, str) and not words.startswith(NOT_FROM_THE_PERSON)
