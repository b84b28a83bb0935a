import pytest

from sessions_app.agents.llm import providers
from sessions_app.models import Entry
from tests.support.model_server import Call, Reply


@pytest.mark.parametrize("provider", ["openai-compatible", "openai", "anthropic", "google"], indirect=True)
def test_tools_that_were_adapted_earlier_are_sent_as_the_library_would_send_them(provider, chat, model, monkeypatch):
    chat.call("read", file_path="README.md")
    cached = model.requests[-1]["tools"]

    monkeypatch.setattr(providers, "_adapting_tools_once", lambda model_class: model_class)
    providers.endpoint_for.cache_clear()
    chat.send("Again")
    providers.endpoint_for.cache_clear()
    assert model.requests[-1]["tools"] == cached


def test_chats_that_share_a_model_each_offer_their_own_tools(chat, make_chat, owner, model):
    without_files = make_chat(owner, None)
    for each in (chat, without_files, chat):
        each.send("Hello")
    offered = [[tool["function"]["name"] for tool in request["tools"]] for request in model.requests]
    assert ["read" in names for names in offered] == [True, False, True]


def test_a_reply_is_kept_although_its_first_step_cannot_begin(chat, model, folder):
    gate = model.gate()
    model.will(Reply([gate, "Looking."], [Call("glob", {"pattern": "*"})]))
    chat.start("Go")
    gate.wait()
    folder.rename(folder.with_name("moved"))
    gate.open()
    turn = chat.wait()
    assert turn.entries.filter(type=Entry.Type.ANSWER).first().text == "Looking."
    assert turn.steps.get().state == "failed"
    assert "The folder is missing" in turn.steps.get().result
