import json

import pytest

from sessions_app.agents.acp import transcript
from tests.support.hooks import add_trusted_hook, hook_steps, printing
from tests.support.model_server import Reply
from tests.support.models import notes_in
from tests.support.waiting import eventually

NO_QUINCES = "if grep -q quince; then echo 'No fruit' >&2; exit 2; fi"


def test_a_chat_without_hooks_has_no_trace_of_them(chat):
    chat.call("write", file_path="a.txt", content="a\n")
    assert not hook_steps()
    assert "hook" not in chat.page().lower().replace(str(chat.session.checkout), "")


@pytest.mark.slow
def test_session_start_adds_context_once_and_again_after_a_summary(chat, model):
    add_trusted_hook(chat, "SessionStart", "cat >&2; echo Sprint 12")
    chat.send("One")
    chat.send("Two")
    assert model.last_seen.count("Sprint 12") == 1
    chat.send("/compact")
    chat.send("Three")
    assert model.last_seen.count("Sprint 12") == 1
    sources = [json.loads(step.card["output"].splitlines()[1])["source"] for step in hook_steps()]
    assert sources == ["startup", "compact"]


@pytest.mark.slow
def test_a_prompt_hook_adds_context(chat, model):
    add_trusted_hook(chat, "UserPromptSubmit", printing(hookSpecificOutput={"additionalContext": "It is Friday"}))
    chat.send("Deploy")
    assert "It is Friday" in model.last_seen


def test_a_blocked_prompt_never_reaches_the_model(chat, model):
    add_trusted_hook(chat, "UserPromptSubmit", NO_QUINCES)
    model.title = Reply(["Plums"])
    assert chat.send("A quince").error == "A UserPromptSubmit hook blocked the message: No fruit"
    assert not model.requests
    assert chat.send("A plum").state == "completed"
    eventually(lambda: model.title_requests)
    assert "quince" not in model.last_seen + json.dumps(model.title_requests)
    assert not any("quince" in entry.text for entry in transcript.untold(chat.version, 0))


@pytest.mark.slow
def test_a_steering_message_passes_the_prompt_hook_too(chat, model):
    add_trusted_hook(chat, "UserPromptSubmit", NO_QUINCES)
    gate = model.will_hang()
    chat.start("A plum")
    gate.wait()
    chat.start("A quince", steer="on")
    gate.open()
    assert "No fruit" in chat.wait().error
    assert len(chat.turns) == 1
    assert "quince" not in model.last_seen


@pytest.mark.slow
def test_a_stop_hook_gets_more_work_and_is_told_that_it_has(chat, model):
    add_trusted_hook(chat, "Stop", """grep -q '"stop_hook_active": true' || { echo Run the tests >&2; exit 2; }""")
    assert chat.send("Go").state == "completed"
    assert len(model.requests) == 2
    assert "Run the tests" in model.last_seen
    assert not notes_in(chat)


@pytest.mark.slow
def test_a_stop_hook_gets_more_work_at_most_eight_times(chat, model):
    add_trusted_hook(chat, "Stop", printing(decision="block", reason="More"))
    assert chat.send("Go").state == "completed"
    assert len(model.requests) == 9
    assert notes_in(chat) == ["A Stop hook still objects after 8 rounds of more work, so the turn ends here."]


@pytest.mark.slow
def test_a_command_that_the_person_types_has_no_hooks(chat):
    for event in "UserPromptSubmit", "PreToolUse", "Stop":
        add_trusted_hook(chat, event, "exit 2")
    assert chat.send("!true").steps.get().settled
