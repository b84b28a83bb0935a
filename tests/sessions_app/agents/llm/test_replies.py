"""Replies that come with a 200, and yet are not what they seem."""

import pytest

from sessions_app.agents.llm import drafts
from sessions_app.models import DailyUsage
from tests.support.model_server import Call, Pings, Reply
from tests.support.models import EVERY_WIRE_FORMAT, with_providers
from tests.support.waiting import eventually


def write(name="o.txt"):
    return Call("write", {"file_path": name, "content": "x"})


@pytest.mark.parametrize(
    ("provider", "reply", "cause"),
    [
        ("openai-compatible", Reply([" \n"], reasoning=["Hm."]), "reply was empty"),
        ("anthropic", Reply(), "reply was empty"),
        ("google", Reply(ending="MALFORMED_FUNCTION_CALL"), "MALFORMED_FUNCTION_CALL"),
        ("deepseek", Reply(["Ha"], [write()], ending="insufficient_system_resource"), "insufficient_system_resource"),
        ("openrouter", Reply(["Half"], ending="error"), "ended in an error"),
    ],
    indirect=["provider"],
)
def test_an_empty_or_failed_reply_is_tried_again_and_then_fails_the_turn(provider, chat, model, reply, cause):
    model.otherwise = lambda body: reply
    turn = chat.send("Go")
    assert (turn.state, len(model.requests)) == ("failed", 5)
    assert cause in turn.error
    assert not turn.steps.filter(tool="write").exists()
    assert turn.usage.input > 4 * turn.usage.context / 2


def test_an_ending_in_a_servers_own_words_is_no_failure(chat, model):
    model.will(Reply(["Fine."], ending="eos_token"))
    assert chat.send("Go").last_answer() == "Fine."


@with_providers(*EVERY_WIRE_FORMAT)
def test_no_call_runs_from_a_reply_that_was_cut_or_filtered(provider, chat, model, folder):
    model.will(Reply(calls=[write()], too_long=True), Reply(calls=[write()], filtered=True))
    turn = chat.send("Go")
    assert "your reply reached the output limit" in model.last_seen
    assert "content filter" in turn.error
    assert [step.state for step in turn.steps.all()] == ["failed", "failed"]
    assert not (folder / "o.txt").exists()
    assert chat.send("go on").state == "completed"
    assert "refused or filtered your reply" in model.last_seen


def test_writes_that_are_cut_again_and_again_end_the_turn(chat, model):
    model.otherwise = lambda body: Reply(calls=[write(f"{len(model.requests)}.txt")], too_long=True)
    assert "3 replies in a row reached the model's output limit" in chat.send("Go").error


@with_providers("openai-compatible", "openrouter")
def test_calls_are_told_apart_whatever_their_index_and_names_are_not_doubled(provider, chat, model):
    def reads(**more):
        return [Call("read", {"file_path": "README.md"}, **more), Call("glob", {"pattern": "*"}, **more)]

    model.will(Reply(calls=reads(), all_at_index_zero=True))
    model.will(Reply(calls=reads(id=""), all_at_index_zero=True))
    model.will(Reply(calls=reads(), repeats_names=True))
    steps = chat.send("Go").steps.order_by("call_entry")
    assert [(step.tool, step.state) for step in steps] == [("read", "settled"), ("glob", "settled")] * 3


@pytest.mark.slow
@with_providers("openai-compatible", "anthropic")
def test_pings_count_as_life(provider, chat, model, settings):
    settings.ODA_MODEL_IDLE_SECONDS = 0.5
    model.will_say("Wait", Pings(count=12, seconds_apart=0.05), " for it.")
    assert chat.send("Go").last_answer() == "Wait for it."


@with_providers("anthropic")
def test_claude_is_asked_to_stream_a_call_as_it_writes_it(provider, chat, model):
    chat.send("Go")
    assert all(tool["eager_input_streaming"] for tool in model.requests[0]["tools"])


@with_providers("openai", "google")
def test_a_silent_request_is_made_once_and_counted(provider, chat, model, settings):
    settings.ODA_MODEL_IDLE_SECONDS = 0.3
    model.will_hang()
    turn = chat.send("Go")
    assert "sent nothing for 0.3 seconds" in turn.error
    assert len(model.requests) == 1
    assert turn.usage.input > 1000


def test_the_wait_stays_in_view_and_a_stopped_request_is_counted(chat, model, monkeypatch):
    monkeypatch.setattr(drafts, "QUIET_SECONDS", 0.1)
    monkeypatch.setattr(drafts, "TICK_SECONDS", 0.1)
    model.will_say("word " * 200, model.gate())
    chat.start("Go")
    eventually(lambda: "Waiting for the model, " in chat.page() and "word word" in chat.page())
    turn = chat.stop()
    assert turn.usage.output >= 200
    assert DailyUsage.objects.get().tokens == turn.usage.tokens
    assert "Waiting for the model" not in chat.page()
