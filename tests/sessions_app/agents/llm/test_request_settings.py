import pytest

from sessions_app.agents import choices
from sessions_app.agents.llm.client import Client
from tests.support.model_server import Failure
from tests.support.models import notes_in, with_providers


@pytest.mark.parametrize(
    ("provider", "effort", "sent"),
    [
        ("openai", "low", '"effort": "low"'),
        ("anthropic", "high", '"effort": "high"'),
        ("openrouter", "high", '"effort": "high"'),
        ("ollama", "low", '"reasoning_effort": "low"'),
        ("ollama", "off", '"reasoning_effort": "none"'),
        ("openai-compatible", "medium", '"reasoning_effort": "medium"'),
    ],
    indirect=["provider"],
)
def test_the_effort_reaches_each_provider_in_its_own_words(provider, effort, sent, model, on_loop):
    on_loop(Client(choices.require(""), effort).ask("Answer.", "Hello"))
    assert sent in model.last_seen


def test_llama_cpp_gets_the_switch_of_its_chat_template(chat, model, local_name):
    model.pages = {"/v1/models": {"data": [{"id": "m", "owned_by": "llamacpp", "meta": {"n_ctx": 32768}}]}}
    chat.send("Go")
    assert not {"reasoning_effort", "chat_template_kwargs"} & set(model.requests[0])
    chat.post("set_effort", effort="high")
    chat.send("Think")
    assert model.requests[1]["chat_template_kwargs"] == {"enable_thinking": True}


def test_the_effort_goes_with_the_chat_to_its_helpers_and_branches(chat, model):
    chat.post("set_effort", effort="low")
    chat.call("subagent", description="Look", prompt="Look around")
    assert {request["reasoning_effort"] for request in model.requests} == {"low"}
    assert chat.branch(chat.turns[0]).session.effort == "low"
    assert "Pick one" in chat.refusal("set_effort", effort="heroic")


@with_providers("ollama")
def test_a_model_that_cannot_reason_is_asked_without_and_the_person_is_told_once(provider, chat, model):
    model.objection = lambda body: "reasoning_effort" in body and Failure(400, '"smol" does not support thinking')
    chat.post("set_effort", effort="high")
    assert [chat.send("Go").state for _ in range(2)] == ["completed", "completed"]
    assert ["reasoning_effort" in request for request in model.requests] == [True, False, False]
    assert notes_in(chat) == ["smol does not take this reasoning setting, so Oda leaves it out."]


@with_providers("openai")
def test_openai_stores_nothing_and_reasons_for_an_unverified_organisation(provider, chat, model):
    unverified = Failure(400, "Your organization must be verified to generate reasoning summaries.")
    model.objection = lambda body: "summary" in body["reasoning"] and unverified
    chat.post("set_effort", effort="high")
    assert [chat.send("Go").state for _ in range(2)] == ["completed", "completed"]
    assert ["summary" in request["reasoning"] for request in model.requests] == [True, False, False]
    assert [(request["store"], request["reasoning"]["effort"]) for request in model.requests] == [(False, "high")] * 3
