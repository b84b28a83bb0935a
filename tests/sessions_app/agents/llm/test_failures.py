"""Errors as the real services word them, through the real libraries."""

import json

import pytest

from sessions_app.agents import choices
from sessions_app.agents.llm.client import Client
from sessions_app.agents.llm.failures import ContextOverflow, ModelFailure, PassingFailure
from tests.support.model_server import Failure

LM_STUDIO = (
    "Trying to keep the first 14538 tokens when context the overflows. "
    "However, the model is loaded with context length of only 2048 tokens, which is not enough."
)
FORWARDED = json.dumps({"type": "error", "error": {"message": "prompt is too long: 210000 tokens > 200000 maximum"}})
TOO_LARGE = "Request too large for gpt-4o in organization org-a on tokens per min (TPM): Limit 30000, Requested 45000."
TOO_FAST = "Rate limit reached for gpt-4o on tokens per min (TPM): Limit 30000, Used 29000, Requested 4000."
LLAMA_CPP = "request (6422 tokens) exceeds the available context size (2048 tokens), try increasing it"
GEMINI = "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."


def gemini_quota(period):
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    details = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}]
    message = "You exceeded your current quota, please check your plan and billing details."
    return Failure(429, message, more={"code": 429, "status": "RESOURCE_EXHAUSTED", "details": details})


@pytest.fixture
def failure_for(provider, model, on_loop):
    def ask(scripted):
        model.will(scripted)
        with pytest.raises(ModelFailure) as raised:
            on_loop(Client(choices.require("")).ask("Answer.", "Hello", retries=0))
        return raised.value

    return ask


@pytest.mark.parametrize(
    ("provider", "scripted", "window"),
    [
        ("anthropic", Failure(413, "Request exceeds the maximum size", "request_too_large"), None),
        ("anthropic", Failure(400, "prompt is too long: 210000 tokens > 200000 maximum"), 200_000),
        ("openai-compatible", Failure(200, LM_STUDIO, in_stream=True), 2048),
        ("openai-compatible", Failure(200, LM_STUDIO), 2048),
        ("openai-compatible", Failure(400, LLAMA_CPP), 2048),
        ("openrouter", Failure(400, "Provider returned error", more={"metadata": {"raw": FORWARDED}}), 200_000),
        ("openai", Failure(429, TOO_LARGE, "rate_limit_exceeded"), 30_000),
        ("google", Failure(400, GEMINI, more={"code": 400, "status": "INVALID_ARGUMENT"}), 1_048_576),
    ],
    indirect=["provider"],
)
def test_an_overflow_is_known_in_each_of_its_forms(failure_for, scripted, window):
    failure = failure_for(scripted)
    assert (type(failure), failure.window) == (ContextOverflow, window)


@pytest.mark.parametrize(
    ("provider", "scripted", "cause", "passes"),
    [
        ("openrouter", Failure(404, "No endpoints found that support tool use."), "cannot call tools", False),
        ("ollama", Failure(400, "library/smol:latest does not support tools"), "cannot call tools", False),
        ("openrouter", Failure(404, "No endpoints found matching your data policy"), "refused the request", False),
        ("openrouter", Failure(403, "Flagged", more={"metadata": {"reasons": ["x"]}}), "refused the request", False),
        ("google", gemini_quota("Day"), "daily quota", False),
        ("google", gemini_quota("Minute"), "rate limit was reached", True),
        ("openai", Failure(429, TOO_FAST, "rate_limit_exceeded"), "rate limit was reached", True),
    ],
    indirect=["provider"],
)
def test_a_refusal_is_named_for_what_it_is(failure_for, scripted, cause, passes):
    failure = failure_for(scripted)
    assert cause in str(failure)
    assert isinstance(failure, PassingFailure) == passes
