"""The baseline for a step: pydantic-ai's client in a loop that reads a file, and stores and shows nothing.

Its standard input is a request that Oda made, whose instructions and tools it takes over.
"""

import asyncio
import json
import sys
from pathlib import Path

from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.tools import ToolDefinition


def parameters_of(request):
    functions = [tool["function"] for tool in request["tools"]]
    tools = [
        ToolDefinition(
            name=each["name"], description=each["description"], parameters_json_schema=each["parameters"], strict=False
        )
        for each in functions
    ]
    instructions = ai.InstructionPart(request["messages"][0]["content"])
    return ModelRequestParameters(function_tools=tools, instruction_parts=[instructions])


async def converse(model, parameters):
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
    url, key = sys.argv[1:]
    scripted = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=url, api_key=key))
    asyncio.run(converse(scripted, parameters_of(json.load(sys.stdin))))
