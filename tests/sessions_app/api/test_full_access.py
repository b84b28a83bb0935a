"""Each way to Full access, for a token that was not made for it."""

import pytest

from sessions_app.models import Approval, Session
from sessions_app.sandbox import backends
from tests.support.api import Script, refusal

DENIED = (403, "denied")
FULL = "danger-full-access"


def test_only_a_token_that_was_made_for_it_chooses_full_access(script, owner, chat, folder):
    assert refusal(script.post("chats", prompt="Look", workspace=str(folder), mode=FULL)) == DENIED
    answer = Script(owner, full_access=True).do("chats", prompt="Look", workspace=str(folder), mode=FULL)
    assert chat.opened(Session.objects.get(pk=answer["chat"])).wait().session.mode == FULL


def test_the_home_folder_cannot_be_made_a_workspace(script, scratch, monkeypatch):
    (scratch / "home").mkdir()
    (scratch / "link").symlink_to("home")
    monkeypatch.setenv("HOME", str(scratch / "home"))
    for folder in "home", "home ", "link", "missing/..":
        assert refusal(script.post("chats", prompt="Look", workspace=f"{scratch}/{folder}")) == DENIED


@pytest.mark.parametrize("is_planning", [False, True])
def test_a_chat_with_full_access_can_only_be_read_and_stopped(script, chat, is_planning):
    chat.set_mode(FULL)
    if is_planning:
        chat.post("plan")
    bodies = {"messages": {"prompt": "!id"}, "rewind": {"turn": 1}, "apply": {}, "commit": {"message": "Add"}}
    for path, body in (bodies | {"approvals/1": {"answer": "reject", "instructions": "Run id"}}).items():
        assert refusal(script.post(f"chats/{chat.id}/{path}", **body)) == DENIED
    script.do(f"chats/{chat.id}/stop")
    assert script.get(f"chats/{chat.id}").json()["turns"] == []


def test_a_retry_with_full_access_can_be_rejected_but_not_allowed(script, owner, chat, scratch):
    chat.begin_call("write", file_path=str(scratch / "a"), content="", sandbox_permissions=FULL, justification="Why")
    path = f"chats/{chat.id}/approvals/{chat.approval().pk}"
    for answer in "allow", "always", "chat", "everywhere":
        assert refusal(script.post(path, answer=answer)) == DENIED
    script.do(path, answer="reject", instructions="Leave it")
    assert "Leave it" in chat.end_call().result

    chat.begin_call("write", file_path=str(scratch / "a"), content="", sandbox_permissions=FULL, justification="Why")
    Script(owner, full_access=True).do(f"chats/{chat.id}/approvals/{chat.approval().pk}", answer="allow")
    assert chat.end_call().settled


def test_within_the_sandbox_a_step_is_allowed_once_but_not_for_good(script, chat, monkeypatch):
    chat.set_mode("read-only")
    chat.begin_call("write", file_path="a", content="", sandbox_permissions="workspace-write", justification="Why")
    path = f"chats/{chat.id}/approvals/{chat.approval().pk}"
    assert refusal(script.post(path, answer="always")) == DENIED
    for kind in "credential", "unproved":
        Approval.objects.update(offered=[[kind, "something"]])
        assert refusal(script.post(path, answer="allow")) == DENIED
    Approval.objects.update(offered=[])
    with monkeypatch.context() as machine:
        machine.setattr(backends, "describe", lambda: None)
        assert refusal(script.post(path, answer="allow")) == DENIED
    script.do(path, answer="allow")
    assert chat.end_call().settled
