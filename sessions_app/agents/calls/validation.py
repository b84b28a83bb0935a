"""Checks a call before its tool runs."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from review_app.errors import Refusal
from sessions_app.agents.calls.schemas import Schema, schema_of
from sessions_app.models import Step
from sessions_app.tools.base import Tool

NAMED_ARGUMENTS = 10
NAME_CHARACTERS = 60


def checked(tools: Mapping[str, Tool[Any]], step: Step) -> tuple[Tool[Any], BaseModel]:
    tool = tools.get(step.tool)
    if tool is None:
        raise Refusal(f'there is no tool "{step.tool}" in this chat\nThe tools are: {", ".join(tools)}')
    if not isinstance(step.arguments, dict):
        raise Refusal("the call's arguments are cut off or are not a JSON object, so it did not run; send it again")
    try:
        return tool, tool.arguments.model_validate(step.arguments)
    except ValidationError as error:
        raise Refusal(f'invalid arguments for "{step.tool}": {_faults_in(error)}') from error


def _faults_in(error: ValidationError) -> str:
    faults = []
    for fault in error.errors():
        place = ".".join(map(str, fault["loc"])) or "arguments"
        faults.append(f"{place}: {fault['msg']}")
    return "; ".join(faults)


def about_unknown_arguments(tools: Mapping[str, Tool[Any]], step: Step) -> str:
    """Names the call's arguments that its tool does not have, with the right ones. Empty if there are none."""
    tool = tools.get(step.tool)
    # A tool with a schema of its own, such as an MCP server's, is given every argument and judges them itself.
    if tool is None or tool.schema is not None:
        return ""
    remarks = _unknown_in(step.arguments, schema_of(tool.arguments), tool.name)
    return "\n".join(list(dict.fromkeys(remarks))[:NAMED_ARGUMENTS])


def _unknown_in(given: object, schema: Schema, owner: str) -> Iterator[str]:
    if isinstance(given, list):
        for item in given:
            yield from _unknown_in(item, schema.get("items", {}), f"an item of {owner}")
    if not isinstance(given, dict) or "properties" not in schema:
        return
    known = schema["properties"]
    unknown = [f'"{name[:NAME_CHARACTERS]}"' for name in given if name not in known]
    if unknown:
        right_ones = ", ".join(known) or "no arguments"
        yield f"[Ignored {', '.join(unknown[:NAMED_ARGUMENTS])}: {owner} takes {right_ones}.]"
    for name, inner in known.items():
        yield from _unknown_in(given.get(name), inner, name)
