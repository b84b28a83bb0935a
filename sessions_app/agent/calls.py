"""What happens to every call before its tool runs, and to every result after."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from review_app.errors import Refusal
from sessions_app.models import Step
from sessions_app.tools.base import Result, Tool
from sessions_app.tools.truncation import RESULT_BYTES, STORED_BYTES, head_and_tail


def checked(tools: Mapping[str, Tool[Any]], step: Step) -> tuple[Tool[Any], Any]:
    tool = tools.get(step.tool)
    if tool is None:
        raise Refusal(f'there is no tool "{step.tool}" in this chat\nThe tools are: {", ".join(tools)}')
    if not isinstance(step.arguments, dict):
        raise Refusal("the call's arguments are cut off or are not a JSON object, so it did not run; send it again")
    try:
        return tool, tool.arguments.model_validate(step.arguments)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'arguments'}: {fault['msg']}" for fault in error.errors())
        raise Refusal(f'invalid arguments for "{step.tool}": {"; ".join(faults)}') from error


def is_too_large(result: Result) -> bool:
    return result.stored is None and len(result.text.encode(errors="replace")) > RESULT_BYTES


def stored_apart(result: Result, path: Path) -> Result:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(result.text.encode(errors="replace")[:STORED_BYTES])
    return replace(result, text=head_and_tail(result.text), card={}, stored=path)
