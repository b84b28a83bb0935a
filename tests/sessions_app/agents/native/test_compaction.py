import json

import pytest

from sessions_app.agents.native.context import Context
from tests.support.model_server import Call, Failure, Reply

WINDOW = 8000


@pytest.fixture(autouse=True)
def small_window(model, settings, folder):
    settings.ODA_TOOLS = ["read", "session_event_trace"]
    settings.ODA_CONTEXT_WINDOW = model.window = WINDOW
    (folder / "long.txt").write_text("".join(f"line {number} of a long file\n" for number in range(200)))
    model.otherwise = lambda body: Reply(["Done." if body.get("tools") else "What came before, in brief."])


def types_in(chat):
    return set(chat.session.entries.values_list("type", flat=True))


def compact(chat):
    chat.start("/compact")
    return chat.wait()


def test_old_results_are_shortened_before_anything_is_summarised(chat, model):
    for _ in range(6):
        step = chat.call("read", file_path="long.txt")
    assert "shortened" in types_in(chat)
    assert "summary" not in types_in(chat)
    assert "has the whole result" in model.last_seen
    assert "line 100 of" in chat.turns[0].steps.get().result == step.result


def test_compact_replaces_the_past_for_the_model_alone(chat, model):
    chat.send("The password is swordfish")
    assert compact(chat).state == "completed"
    assert chat.send("And now?").number == 2
    assert "swordfish" not in model.last_seen
    assert "What came before, in brief." in model.last_seen
    assert "swordfish" in chat.page()
    summary = chat.session.entries.get(type="summary")
    assert f"{summary.seq}" in chat.call("session_event_trace", seq=1).result
    assert 1 in summary.replaces


def test_a_rewind_to_before_a_compaction_sees_the_originals(chat, model):
    chat.send("The password is swordfish")
    second = chat.send("Second")
    compact(chat)
    chat.edit(second, "Second, again")
    assert "swordfish" in model.last_seen
    assert "in brief" not in model.last_seen


def test_an_empty_chat_has_nothing_to_compact(chat):
    assert chat.refusal("send", 1, text="/compact") == "There is nothing to compact yet."


@pytest.mark.slow
def test_a_window_smaller_than_stated_is_found_out(chat, model, settings):
    settings.ODA_CONTEXT_WINDOW = 1_000_000
    for _ in range(8):
        assert chat.call("read", file_path="long.txt").state == "settled"


def test_when_the_summary_overflows_too_results_are_shortened_and_then_the_turn_fails(chat, model):
    for _ in range(2):
        chat.call("read", file_path="long.txt")
    model.otherwise = lambda body: Failure(400, "maximum context length exceeded", "context_length_exceeded")
    before = len(model.requests)
    assert "does not fit in the model's context window" in chat.send("More").error
    assert len([request for request in model.requests[before:] if request.get("tools")]) == 3
    assert "line 100 of" not in json.dumps([request for request in model.requests if request.get("tools")][-1])


@pytest.mark.slow
def test_a_long_chat_runs_to_its_end_in_a_small_window(make_chat, owner, model):
    chat = make_chat(owner, None)
    # These stay out of the script, where a request for a summary could take one.
    waiting = []
    usual = model.otherwise
    model.otherwise = lambda body: waiting.pop() if waiting and body.get("tools") else usual(body)
    for number in range(50):
        if number % 10 == 0:
            waiting.append(Reply(calls=[Call("session_event_trace", {"seq": 1})]))
        assert chat.send(f"Message {number}. " + "Some more words. " * 200).state == "completed"
    assert chat.session.entries.filter(type="summary").count() > 3
    assert chat.session.entries.filter(type="message").count() == 50
    replayed = Context()
    replayed.add(chat.version.path_entries())
    assert [entry.seq for entry in Context.load(chat.version, 0).entries] == [entry.seq for entry in replayed.entries]


def summary_requests(model):
    return [request["messages"][-1]["content"] for request in model.requests if not request.get("tools")]


def test_every_word_of_every_message_reaches_the_summariser(chat, model, settings):
    settings.ODA_CONTEXT_WINDOW = model.window = None
    lines = [[f"Régle {message}.{line} 守る" for line in range(400)] for message in range(5)]
    for message in lines:
        chat.send("\n".join(message))
    settings.ODA_CONTEXT_WINDOW = model.window = WINDOW
    model.otherwise = lambda body: Reply([f"Summary {len(summary_requests(model))}."])
    assert compact(chat).state == "completed"
    passes = summary_requests(model)
    read = {line.removeprefix("<user> ") for text in passes for line in text.splitlines()}
    assert len(passes) > 2
    assert {line for message in lines for line in message} <= read
    assert all(f"Summary {number}." in text for number, text in enumerate(passes[1:], 1))
    assert chat.session.entries.get(type="summary").text == f"Summary {len(passes)}."


def test_a_pass_that_overflows_is_made_again_with_less(chat, model):
    chat.send("The first word, " + "é" * 3000 + ", the last word")
    model.window = 1500
    assert compact(chat).state == "completed"
    assert "".join(summary_requests(model)[1:]).count("é") == 3000


def test_the_words_after_compact_steer_the_summary(chat, model):
    chat.send("Hello")
    chat.send("/compact keep the API notes")
    assert "keep the API notes" in model.requests[-1]["messages"][0]["content"]


def test_half_a_summary_replaces_nothing(chat, model):
    chat.send("The password is swordfish")
    model.will(Reply(["The user said"], too_long=True))
    assert "output limit" in compact(chat).error
    chat.send("And now?")
    assert "swordfish" in model.last_seen


@pytest.mark.parametrize("names_its_window", [True, False])
def test_a_window_that_was_found_out_is_remembered(chat, model, settings, make_chat, owner, names_its_window):
    settings.ODA_CONTEXT_WINDOW = None
    if not names_its_window:
        model.objection = lambda body: len(json.dumps(body)) > 4 * WINDOW and Failure(413, "Too large")
    for _ in range(3):
        assert chat.send("Some more words. " * 700).state == "completed"
    assert 0.8 * WINDOW < make_chat(owner, None).send("Hello").usage.window < 1.2 * WINDOW
