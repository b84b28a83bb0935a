import pytest

from sessions_app.runner import typed_commands
from tests.support.waiting import eventually


@pytest.mark.parametrize("text", ["!ls", "! ls", "/compact", "/compact ", "/Compact\nkeep this"])
def test_these_are_commands(text):
    assert typed_commands.is_for_oda_alone(text)


@pytest.mark.parametrize("text", ["!", "!! help", "!= is wrong", "![a](b.png)", " !ls", "/compaction", "a /compact"])
def test_these_are_text(text):
    assert not typed_commands.is_for_oda_alone(text)


def test_a_command_runs_without_the_model_gets_a_card_and_is_seen_in_the_next_turn(chat, model):
    chat.set_mode("auto-review")
    turn = chat.send("!echo $((6 * 7)) | tee answer.txt")
    assert (turn.state, turn.steps.get().result) == ("completed", "42\n")
    assert [file.name for file in turn.change_set.files.all()] == ["answer.txt"]
    assert not model.requests
    chat.send("What was that?")
    assert {message["role"] for message in model.requests[0]["messages"]} == {"system", "user"}
    assert "Its result:]\\n42" in model.last_seen


def test_a_command_is_under_the_chats_mode(chat, folder):
    chat.set_mode("read-only")
    assert "denied" in chat.send("!touch made").steps.get().result
    assert not (folder / "made").exists()


def test_a_command_never_steers_and_the_model_learns_that_one_was_stopped(chat, model):
    gate = model.will_hang()
    chat.start("First")
    chat.start("!sleep 60", steer="")
    assert "turn of its own" in chat.refusal("steer_queued", chat.session.queue.get(waiting=True).pk)
    gate.open()
    eventually(lambda: chat.turns[-1].steps.exists())
    assert chat.stop().steps.get().state == "stopped"
    chat.send("Go on")
    assert "tool call aborted" in model.last_seen


def test_a_helpers_prompt_is_never_a_command(chat, folder):
    chat.call("subagent", description="Help", prompt="!touch made")
    assert not (folder / "made").exists()


def test_a_chat_without_a_folder_refuses_a_command_and_keeps_nothing_of_it(make_chat, owner):
    chat = make_chat(owner, None)
    assert "no workspace folder" in chat.refusal("send", 1, text="!ls")
    assert not chat.session.queue.exists()


def test_the_words_after_compact_reach_the_summariser(chat, model):
    chat.send("Hello")
    assert chat.send("/compact keep the API notes").kind == "compaction"
    assert "keep the API notes" in model.last_seen
