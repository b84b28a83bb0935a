"""Chat Completions streams each call in fragments, which the library joins by their index alone.

Some servers give every call the index 0, or none. Others repeat the tool's name in each fragment.
"""

import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDeltaToolCall
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse


@dataclass
class _Call:
    number: int
    id: str = ""
    is_named: bool = False
    arguments: list[str] = field(default_factory=list)

    def has_whole_arguments(self) -> bool:
        if not self.arguments or not self.arguments[-1].rstrip().endswith("}"):
            return False
        try:
            json.loads("".join(self.arguments))
        except ValueError:
            return False
        return True


class CallSorter:
    """Gives each of a reply's calls an index of its own. A call keeps the first id and name that it was sent with."""

    def __init__(self) -> None:
        self._count = 0
        self._latest_at: dict[int | None, _Call] = {}

    def repair(self, fragment: ChoiceDeltaToolCall) -> None:
        call = self._latest_at.get(fragment.index)
        if call is None or _begins_another(fragment, call):
            call = _Call(self._count)
            self._count += 1
            self._latest_at[fragment.index] = call
        fragment.index = call.number
        if call.id:
            fragment.id = None
        call.id = call.id or fragment.id or ""
        if function := fragment.function:
            if call.is_named:
                function.name = None
            call.is_named = call.is_named or bool(function.name)
            if function.arguments:
                call.arguments.append(function.arguments)


def _begins_another(fragment: ChoiceDeltaToolCall, call: _Call) -> bool:
    if not (call.is_named and fragment.function and fragment.function.name):
        return False
    if fragment.id and call.id and fragment.id != call.id:
        return True
    is_closing_echo = not fragment.function.arguments
    return not is_closing_echo and call.has_whole_arguments()


@cache
def sorting_calls(model_class: type[OpenAIChatModel]) -> type[OpenAIChatModel]:
    class SortingModel(model_class):  # type: ignore[valid-type,misc]
        @property
        def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
            return _sorting_stream(super().streamed_response_cls)

    return SortingModel


@cache
def _sorting_stream(stream_class: Any) -> type[OpenAIStreamedResponse]:
    class SortingStream(stream_class):  # type: ignore[misc]
        async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
            sorter = CallSorter()
            async for chunk in super().validate_chunks():
                if chunk.choices and chunk.choices[0].delta:
                    for fragment in chunk.choices[0].delta.tool_calls or ():
                        sorter.repair(fragment)
                yield chunk

    return SortingStream
