"""The baseline for a step: pydantic-ai's client in a loop that reads a file, and stores and shows nothing."""

import asyncio
import sys
from pathlib import Path

from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.tools import ToolDefinition

SCHEMA = {"type": "object", "properties": {"file_path": {"type": "string"}}}


async def converse(url, key):
    model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=url, api_key=key))
    parameters = ModelRequestParameters(function_tools=[ToolDefinition(name="read", parameters_json_schema=SCHEMA)])
    messages = [ai.ModelRequest([ai.UserPromptPart("Read it")])]
    while True:
        async with model_request_stream(model, messages, model_request_parameters=parameters) as stream:
            async for _ in stream:
                pass
        if not (calls := stream.get().tool_calls):
            return
        messages += [stream.get(), ai.ModelRequest([result_of(call) for call in calls])]


def result_of(call):
    return ai.ToolReturnPart("read", Path(call.args_as_dict()["file_path"]).read_text(), call.tool_call_id)


if __name__ == "__main__":
    asyncio.run(converse(*sys.argv[1:]))
