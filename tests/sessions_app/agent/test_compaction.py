import json

import pytest

from sessions_app.agent.context import Context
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
    chat.post("compact", chat.session.current_number)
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
    assert chat.refusal("compact", 1) == "There is nothing to compact yet."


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


def test_a_chat_of_300_turns_runs_to_its_end_in_a_small_window(make_chat, owner, model):
    chat = make_chat(owner, None)
    for number in range(300):
        if number % 10 == 0:
            model.will(Reply(calls=[Call("session_event_trace", {"seq": 1})]))
        assert chat.send(f"Message {number}. " + "Some more words. " * 30).state == "completed"
    assert chat.session.entries.filter(type="summary").count() > 3
    assert chat.session.entries.filter(type="message").count() == 300
    replayed = Context()
    replayed.add(chat.version.path_entries())
    assert [entry.seq for entry in Context.load(chat.version, 0).entries] == [entry.seq for entry in replayed.entries]
