"""Between the record's entries and the messages that a model takes and gives."""

import json
import logging
import uuid
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_ai import messages as ai

from review_app.fields import storable
from sessions_app.agent.attachments import content_of
from sessions_app.models import Entry
from sessions_app.tools.truncation import head_and_tail

logger = logging.getLogger(__name__)
Type = Entry.Type
RESPONSE = TypeAdapter(ai.ModelResponse)
FRAMES = {
    "steering": "[Sent while you were working]\n{}",
    "reminder": "[The reminder that you set is due]\n{}",
    Type.NOTE: "[A note from Oda, not from the user]\n{}",
    Type.SUMMARY: "[The earlier part of this chat, summarised]\n{}",
}


def from_reply(response: ai.ModelResponse, used_ids: set[str]) -> tuple[Entry, list[Entry]]:
    """The answer and its calls. The response is kept whole, since providers want their reasoning back unchanged."""
    response = replace(response, parts=list(_sendable(response, set(used_ids))))
    text = "\n\n".join(part.content for part in response.parts if isinstance(part, ai.TextPart) and part.content)
    data = {"response": RESPONSE.dump_python(response, mode="json")}
    return Entry(type=Type.ANSWER, text=text, data=data, shown=bool(text.strip())), [
        _call_entry(call) for call in response.tool_calls
    ]


def _sendable(response: ai.ModelResponse, used_ids: set[str]) -> Iterator[ai.ModelResponsePart]:
    for part in response.parts:
        if isinstance(part, ai.ToolCallPart):
            # Some servers leave ids out or start again with each reply; others refuse a history where one repeats.
            if not part.tool_call_id or part.tool_call_id in used_ids:
                part = replace(part, tool_call_id=f"call_{uuid.uuid4().hex[:24]}")
            used_ids.add(part.tool_call_id)
            if not part.tool_name:
                part = ai.ToolCallPart("unnamed", part.args_as_json_str(), part.tool_call_id)
        elif isinstance(part, ai.TextPart):
            part = replace(part, content=storable(part.content))
        yield part


def _call_entry(call: ai.ToolCallPart) -> Entry:
    arguments: Any
    try:
        arguments = call.args_as_dict(raise_if_invalid=True)
        lines = [f"{name}: {value if isinstance(value, str) else _json(value)}" for name, value in arguments.items()]
    except (ValueError, AssertionError):
        lines = [arguments := str(call.args)]
    data = {"id": call.tool_call_id, "tool": call.tool_name, "arguments": arguments}
    return Entry(type=Type.CALL, text="\n".join([call.tool_name, *lines]), data=data)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def for_model(entry: Entry) -> ai.ModelResponse | list[ai.ModelRequestPart]:
    text = storable(entry.text + head_and_tail(entry.outcome()))
    if entry.type == Type.ANSWER:
        return _stored_response(entry) or ai.ModelResponse([ai.TextPart(text)])
    files = [content for attached in entry.data.get("attachments", ()) for content in content_of(attached)]
    if entry.type in (Type.RESULT, Type.SHORTENED):
        result = ai.ToolReturnPart(entry.data["tool"], text or "(no output)", entry.data["id"])
        return [result, ai.UserPromptPart(files)] if files else [result]
    framed = (FRAMES.get(entry.type) or FRAMES.get(entry.data.get("kind", ""), "{}")).format(text)
    return [ai.UserPromptPart([*files, framed] if framed.strip() and files else files or framed)]


def _stored_response(entry: Entry) -> ai.ModelResponse | None:
    try:
        return RESPONSE.validate_python(entry.data["response"]) if "response" in entry.data else None
    except ValidationError:
        logger.warning("entry %s of chat %s cannot be read; the model gets its text alone", entry.seq, entry.session_id)
        del entry.data["response"]
        return None
