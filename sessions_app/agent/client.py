"""One model, asked with streaming, an idle timeout and retries."""

import asyncio
import itertools
import time
from collections.abc import Callable, Sequence
from typing import Any

from django.conf import settings
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.exceptions import AgentRunError, UserError
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from sessions_app.agent import failures
from sessions_app.agent.choices import Choice
from sessions_app.agent.draft import Draft
from sessions_app.agent.providers import model_for
from sessions_app.agent.usage import Usage

RETRIES = 4
ASSUMED_WINDOW = 128_000
Show = Callable[[Draft], None]


class Client:
    def __init__(self, choice: Choice) -> None:
        self.model = model_for(choice.connection())
        self.window = choice.model.context_window or self.model.context_window or ASSUMED_WINDOW
        self.unbilled = Usage()
        """What requests have used since the turn last wrote it down."""
        self._settings = ModelSettings(cache=True, max_retries=0)
        if choice.model.reasoning:
            self._settings |= {"thinking": True, "thinking_summary": True}

    async def ask(self, instructions: str, question: str, *, retries: int = RETRIES) -> str:
        request = ai.ModelRequest([ai.UserPromptPart(question)])
        return (await self.request(instructions, [request], retries=retries)).text or ""

    async def request(
        self,
        instructions: str,
        messages: Sequence[ai.ModelMessage],
        tools: Sequence[ToolDefinition] = (),
        show: Show = lambda draft: None,
        retries: int = RETRIES,
    ) -> ai.ModelResponse:
        parameters = ModelRequestParameters(
            function_tools=list(tools), instruction_parts=[ai.InstructionPart(instructions)]
        )
        for attempt in itertools.count():
            try:
                response = await self._stream(messages, parameters, show)
                break
            except failures.ModelFailure as failure:
                if not failure.passing or attempt == retries:
                    raise
                wait = failure.wait or settings.ODA_RETRY_SECONDS * 2**attempt
                show(Draft(status=failure.cause, retry_at=time.time() + wait))
                await asyncio.sleep(wait)
                show(Draft())
        self.unbilled += _usage_of(response)
        return response

    async def _stream(
        self, messages: Sequence[ai.ModelMessage], parameters: ModelRequestParameters, show: Show
    ) -> ai.ModelResponse:
        patience, now = settings.ODA_MODEL_IDLE_SECONDS, asyncio.get_running_loop().time
        draft = Draft()
        try:
            async with (
                asyncio.timeout(patience) as idle,
                model_request_stream(
                    self.model, messages, model_settings=self._settings, model_request_parameters=parameters
                ) as stream,
            ):
                async for event in stream:
                    idle.reschedule(now() + patience)
                    if (longer := _extended(draft, event)) != draft:
                        show(draft := longer)
                response = stream.get()
        except TimeoutError:
            raise failures.silence() from None
        except AgentRunError as error:
            raise failures.explain(error, self.model.base_url or "its provider") from error
        except UserError as error:
            raise failures.ModelFailure(
                f"This model cannot take the request: {error}", "Pick another model."
            ) from error
        if response.state != "complete" or (self.model.system == "anthropic" and not response.finish_reason):
            raise failures.cut_off()
        return response


def _extended(draft: Draft, event: Any) -> Draft:
    match event:
        case ai.PartStartEvent(part=ai.TextPart(content=text)):
            return Draft("\n\n".join(filter(None, (draft.text, text))), draft.reasoning)
        case ai.PartDeltaEvent(delta=ai.TextPartDelta(content_delta=text)):
            return Draft(draft.text + text, draft.reasoning)
        case ai.PartStartEvent(part=ai.ThinkingPart(content=thought)):
            return Draft(draft.text, "\n\n".join(filter(None, (draft.reasoning, thought))))
        case ai.PartDeltaEvent(delta=ai.ThinkingPartDelta(content_delta=str(thought))):
            return Draft(draft.text, draft.reasoning + thought)
    return draft


def _usage_of(response: ai.ModelResponse) -> Usage:
    used = response.usage
    try:
        cost = float(response.cost().total_price)
    except (LookupError, ValueError):
        cost = 0
    return Usage(used.input_tokens, used.output_tokens, used.cache_read_tokens, cost)
