import pytest

FULL = {"sandbox_permissions": "danger-full-access", "justification": "The file lives there."}


@pytest.mark.parametrize(
    ("tool", "arguments", "question"),
    [
        ("write", {"file_path": "../new", "content": "x"}, "write outside the workspace"),
        ("bash", {"command": "touch ../new"}, "run a command with full access"),
    ],
)
def test_an_allowed_retry_widens_that_one_step(chat, model, scratch, tool, arguments, question):
    model.will_call(tool, **arguments, **FULL)
    model.will_call("bash", command="touch ../later")
    chat.start("Go")
    assert chat.approval().question == question
    assert not (scratch / "new").exists()
    chat.answer("allow")
    chat.wait()
    assert (scratch / "new").exists()
    assert not (scratch / "later").exists()
    assert chat.session.mode == "workspace-write"


def test_a_rejected_retry_changes_nothing(chat, model, scratch):
    model.will_call("write", file_path="../new", content="x", **FULL)
    chat.start("Go")
    chat.answer("reject")
    assert 'the user rejected escalating this operation to "danger-full-access"' in chat.wait().steps.get().result
    assert not (scratch / "new").exists()


def test_the_narrowest_mode_that_works_is_the_one_asked_for(chat, model):
    chat.set_mode("read-only")
    assert 'sandbox_permissions "workspace-write"' in chat.call("write", file_path="new", content="x").result
    model.will_call("write", file_path="new", content="x", **FULL)
    chat.start("Go")
    chat.answer("reject")
    assert 'escalating this operation to "workspace-write"' in chat.wait().steps.get().result


def test_nobody_is_asked_when_the_mode_suffices(tools):
    assert tools.call("write", file_path="new", content="x", **FULL).state == "settled"
    assert tools.call("bash", command="true", sandbox_permissions="workspace-write").state == "settled"


def test_nobody_is_asked_about_a_change_that_would_be_refused(tools, scratch):
    (scratch / "notes").write_text("mine")
    assert "without reading it first" in tools.call("write", file_path="../notes", content="", **FULL).result


def test_a_retry_needs_a_justification(tools):
    assert (
        "needs a justification" in tools.call("bash", command="true", sandbox_permissions="danger-full-access").result
    )


def test_a_file_changed_while_the_approval_waits_is_kept(chat, model, scratch):
    (scratch / "notes").write_text("old")
    chat.call("read", file_path="../notes")
    model.will_call("edit", file_path="../notes", old_string="old", new_string="new", **FULL)
    chat.start("Go")
    chat.approval()
    (scratch / "notes").write_text("old, and mine")
    chat.answer("allow")
    assert "file changed since it was read" in chat.wait().steps.get().result
    assert (scratch / "notes").read_text() == "old, and mine"


def test_a_folder_swapped_for_a_link_while_the_approval_waits_redirects_nothing(chat, model, scratch):
    (scratch / "elsewhere").mkdir()
    model.will_call("write", file_path="../asked/f", content="x", **FULL)
    chat.start("Go")
    chat.approval()
    (scratch / "asked").symlink_to("elsewhere")
    chat.answer("allow")
    assert chat.wait().steps.get().state == "failed"
    assert not (scratch / "elsewhere/f").exists()


def test_an_ordinary_account_cannot_reach_for_full_access(make_chat, outsider, folder):
    chat = make_chat(outsider, folder)
    assert "sandbox_permissions" not in chat.call("write", file_path="../new", content="x").result
    assert "This account cannot use" in chat.call("write", file_path="../new", content="x", **FULL).result
    assert "This account cannot use" in chat.call("bash", command="true", **FULL).result


def test_a_helper_has_nobody_to_ask(chat, model, scratch):
    model.will_call("subagent", description="Write", prompt="Write it")
    model.will_call("write", file_path="../new", content="x", **FULL)
    chat.send("Go")
    assert "no approval service is composed" in str(model.requests[2])
    assert not (scratch / "new").exists()
