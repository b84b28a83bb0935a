"""A step that waits does not go on with more access than its chat has by then."""

import pytest

from sessions_app.agents.acp import driver
from tests.support.hosted import pick_scripted_agent

WIDER = {"sandbox_permissions": "danger-full-access", "justification": "It is needed."}
WRITE = ("write", {"file_path": "../new", "content": "x"} | WIDER)
COMMAND = ("bash", {"command": "touch ../new"} | WIDER)
SCHEDULE = ("schedule", {"cron": "0 7 * * *", "prompt": "Tidy up"})


def narrow(chat, to):
    if to == "planning":
        chat.post("plan")
    else:
        chat.set_mode(to)


@pytest.mark.parametrize(
    ("call", "mode", "narrower", "cause"),
    [
        (WRITE, "workspace-write", "planning", "began planning"),
        (WRITE, "read-only", "planning", "began planning"),
        (COMMAND, "workspace-write", "read-only", "narrowed to Read Only"),
        (SCHEDULE, "danger-full-access", "auto-review", "narrowed to Auto review"),
    ],
)
def test_an_approval_does_not_outlast_its_mode(chat, scratch, owner, call, mode, narrower, cause):
    chat.set_mode(mode)
    chat.begin_call(call[0], **call[1])
    chat.approval()
    narrow(chat, narrower)
    chat.answer("allow")
    assert cause in chat.end_call().result
    assert not (scratch / "new").exists()
    assert not owner.scheduled_tasks.exists()


def test_an_approval_holds_when_the_mode_is_widened(chat, scratch):
    chat.begin_call(WRITE[0], **WRITE[1])
    chat.approval()
    chat.set_mode("danger-full-access")
    chat.answer("allow")
    chat.wait()
    assert (scratch / "new").exists()


def test_a_command_does_not_run_if_planning_began_during_its_review(chat, model, folder):
    chat.set_mode("auto-review")
    model.will_call("bash", command="touch new")
    model.will_say(review := model.gate(), "ALLOW")
    chat.start("Go")
    review.wait()
    narrow(chat, "planning")
    review.open()
    assert "began planning" in chat.end_call().result
    assert not (folder / "new").exists()


@pytest.mark.slow
def test_another_agent_is_not_told_of_an_approval_that_came_after_narrowing(chat, folder, scratch, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(scratch / "state"))
    monkeypatch.setattr(driver, "CHECK_SECONDS", 600)
    pick_scripted_agent(chat).start("do ask('1', kind='edit'); edit('new', 'x')")
    chat.approval()
    narrow(chat, "read-only")
    chat.answer("allow")
    assert "had wider access" in chat.wait().error
    assert not (folder / "new").exists()
