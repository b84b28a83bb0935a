import pytest
from django.urls import reverse

from sessions_app.models import Account, Approval
from sessions_app.models.rules import Rule
from tests.support.mcp_chats import STDIO, add_server

FULL = {"sandbox_permissions": "danger-full-access", "justification": "It lives there."}


@pytest.fixture
def no_sandbox(monkeypatch):
    monkeypatch.setattr("sessions_app.sandbox.backends.describe", lambda: None)


def test_an_allowed_folder_is_writable_at_once_until_its_rule_is_removed(chat, model, scratch):
    model.will_call("write", file_path="../common/a", content="x", **FULL)
    model.will_call_all(
        ("bash", {"command": "touch ../common/b ../c"}), ("write", {"file_path": "../common/d", "content": ""})
    )
    chat.start("Go")
    [rule] = chat.approval().rules
    assert "Always allow in this workspace" in chat.page()
    chat.answer("always")
    chat.wait()
    assert sorted(path.name for path in (scratch / "common").iterdir()) == ["a", "b", "d"]
    assert not (scratch / "c").exists()

    workspace = chat.session.workspace
    assert f"{scratch}/common" in chat.client.get(reverse("workspace_settings", args=[workspace.pk])).text
    chat.client.post(reverse("remove_workspace_rule", args=[workspace.pk]), {"rule": rule.key})
    assert chat.call("write", file_path="../common/e", content="").state == "failed"


def test_a_commands_retry_offers_the_denied_folder_and_never_lifts_the_sandbox(chat, model, scratch):
    (scratch / "common").mkdir()
    model.will_call("bash", command="touch ../common/a")
    model.will_call("bash", command="touch ../common/a", **FULL)
    model.will_call("bash", command="touch ../common/a", **FULL)
    chat.start("Go")
    assert chat.approval().rules == [Rule("folder", f"{scratch}/common")]
    chat.answer("always")
    assert chat.approval().rules == []
    assert "cannot be allowed for good" in chat.refusal("answer", chat.approval().pk, answer="always")
    chat.answer("reject")
    chat.wait()


def test_neither_the_home_folder_nor_a_protected_file_is_offered(chat, model, scratch, monkeypatch):
    monkeypatch.setenv("HOME", str(scratch))
    model.will_call_all(*(("write", {"file_path": name, "content": "", **FULL}) for name in ("~/.a", ".git/hooks/a")))
    chat.start("Go")
    for _ in range(2):
        assert chat.approval().rules == []
        chat.answer("reject")
    chat.wait()


def test_without_a_sandbox_a_compound_command_passes_only_if_each_part_does(no_sandbox, chat, model):
    for command in ("git status && git log -1", "git log -2; git status -s", "git status; git branch other"):
        model.will_call("bash", command=command)
    chat.start("Go")
    chat.answer("always")
    assert chat.approval().step.arguments["command"] == "git status; git branch other"
    chat.answer("reject")
    assert [step.state for step in chat.wait().steps.order_by("pk")] == ["settled", "settled", "rejected"]

    chat.set_mode("read-only")
    model.will_call("bash", command="git status")
    chat.start("Again")
    chat.answer("reject")
    assert chat.wait().steps.get().state == "rejected"


@pytest.mark.slow
def test_an_allowed_mcp_tool_asks_no_more_and_its_neighbour_still_does(chat, model):
    add_server(STDIO, trusted=False)
    chat.send("Start the server")
    add = ("mcp__sample__add", {"a": 2, "b": 3})
    model.will_call_all(add, add, ("mcp__sample__identity", {}))
    chat.start("Go")
    chat.answer("always")
    assert chat.approval().step.tool == "mcp__sample__identity"
    chat.answer("reject")
    assert [step.state for step in chat.wait().steps.order_by("pk")] == ["settled", "settled", "rejected"]


def test_an_ordinary_account_is_offered_no_rule(make_chat, outsider, folder, model):
    chat = make_chat(outsider, folder)
    chat.set_mode("read-only")
    model.will_call("write", file_path="a", content="", sandbox_permissions="workspace-write", justification="j")
    chat.start("Go")
    Approval.objects.filter(pk=chat.approval().pk).update(offered=[["folder", "/srv"]])
    assert not Account.of(outsider).is_trusted
    assert "Your account cannot" in chat.refusal("answer", chat.approval().pk, answer="always")
    chat.answer("reject")
    chat.wait()
