"""Spares each request work that the libraries would do again and again. The request's body stays the same."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from pydantic_ai.models import Model, ModelRequestParameters

LONG_FIELDS = ("messages", "input", "tools")


def adapt_tools_once(model: Model) -> None:
    """The library rewrites every tool's schema for the provider, although the tools seldom change between requests."""
    adapt = model.customize_request_parameters
    last_given = last_adapted = ModelRequestParameters()

    def adapt_unless_known(parameters: ModelRequestParameters) -> ModelRequestParameters:
        nonlocal last_given, last_adapted
        if parameters.function_tools != last_given.function_tools:
            last_adapted = adapt(parameters)
            last_given = parameters
        # Oda asks for no structured output, so the tools are all that there is to adapt.
        return replace(parameters, function_tools=list(last_adapted.function_tools))

    model.customize_request_parameters = adapt_unless_known  # type: ignore[method-assign,assignment]


def send_as_it_is(resource: Any) -> None:
    """OpenAI's SDK walks the whole history by its type hints, and changes nothing. It leaves `extra_body` alone."""
    create: Callable[..., Awaitable[Any]] = resource.create

    async def create_without_walking(*, extra_body: Any = None, **fields: Any) -> Any:
        ready = {name: fields[name] for name in LONG_FIELDS if isinstance(fields.get(name), list)}
        placeholders: dict[str, Any] = {name: [] for name in ready}
        return await create(**fields | placeholders, extra_body=ready | dict(extra_body or {}))

    resource.create = create_without_walking
