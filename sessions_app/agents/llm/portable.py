"""Makes a reply fit to be sent back, to the model that gave it or to any other."""

import hashlib
import re
from dataclasses import dataclass, replace

from pydantic_ai import messages as ai

# What every provider takes. OpenAI's ids end at 40 characters.
PLAIN_ID = re.compile(r"[A-Za-z0-9_-]{1,40}")
NOT_IN_A_TOOL_NAME = re.compile(r"[^A-Za-z0-9_-]")
TOOL_NAME_LENGTH = 64
AUTHOR = "oda_model"


@dataclass(frozen=True)
class Reader:
    """The model that a context is built for."""

    identity: str = ""
    provider_name: str = ""

    def wrote(self, response: ai.ModelResponse) -> bool:
        author = (response.metadata or {}).get(AUTHOR)
        if author is None:
            return response.provider_name == self.provider_name
        return bool(author == self.identity)


def signed(response: ai.ModelResponse, author: Reader) -> ai.ModelResponse:
    """The names in a response do not tell models apart: all compatible servers are "openai" there."""
    return replace(response, metadata=(response.metadata or {}) | {AUTHOR: author.identity})


def for_reader(response: ai.ModelResponse, reader: Reader) -> ai.ModelResponse:
    """Each call stays, in its place."""
    parts: list[ai.ModelResponsePart] = []
    for part in response.parts:
        if isinstance(part, ai.ToolCallPart):
            parts.append(_with_plain_name(part))
        elif not _is_blank(part):
            parts.append(part)
    if reader.wrote(response):
        return replace(response, parts=parts)
    # Reasoning, signatures and item ids mean something only to the model that made them, and others refuse them.
    plain_parts: list[ai.ModelResponsePart] = []
    for part in parts:
        if isinstance(part, ai.TextPart) and part.content.strip():
            plain_parts.append(ai.TextPart(part.content))
        elif isinstance(part, ai.ToolCallPart):
            plain_parts.append(_plain_call(part))
    return ai.ModelResponse(plain_parts, usage=response.usage)


def _is_blank(part: ai.ModelResponsePart) -> bool:
    # Gemini may put a signature on an empty text, and wants it back.
    return isinstance(part, ai.TextPart) and not part.content.strip() and not _has_signature(part)


def _has_signature(part: ai.TextPart) -> bool:
    return "thought_signature" in (part.provider_details or {})


def _with_plain_name(call: ai.ToolCallPart) -> ai.ToolCallPart:
    """A model can make up a name such as `functions.read`, which a provider then refuses in the history."""
    name = NOT_IN_A_TOOL_NAME.sub("_", call.tool_name)
    return replace(call, tool_name=name[:TOOL_NAME_LENGTH])


def _plain_call(call: ai.ToolCallPart) -> ai.ToolCallPart:
    return ai.ToolCallPart(call.tool_name, call.args, _plain_id(call.tool_call_id))


def _plain_id(call_id: str) -> str:
    if PLAIN_ID.fullmatch(call_id):
        return call_id
    # The same each time, so that the provider's cache still holds.
    digest = hashlib.sha256(call_id.encode(errors="replace")).hexdigest()
    return f"call_{digest[:24]}"
