import json
import os
import sys
from pathlib import Path

import pytest
from django.urls import reverse

from tests.support.git import commit_all
from tests.support.hooks import add_trusted_hook, hook_steps, printing
from tests.support.restoring import as_if_commands_were_long, rewind_by_default, turn_of
from tests.support.waiting import eventually

SHOUTS = 'tr a-z A-Z < "$EDITED_FILE" > "$EDITED_FILE.new" && mv "$EDITED_FILE.new" "$EDITED_FILE"'


def edit(old, new, name="a.txt"):
    return "edit", {"file_path": name, "old_string": old, "new_string": new}


def read(name="a.txt"):
    return "read", {"file_path": name}


def payload_of(step):
    return json.loads(step.card["output"])


def test_exit_code_2_blocks_a_call_and_tells_the_model_why(chat, model, folder):
    add_trusted_hook(chat, "PreToolUse", "echo 'Use the Makefile' >&2; exit 2", "Bash")
    step = chat.call("bash", command="touch ran")
    assert step.result == "Error: a PreToolUse hook blocked this call: Use the Makefile"
    assert not (folder / "ran").exists()
    assert "Blocked the call: Use the Makefile" in chat.page()
    assert not model.refused


def test_a_slow_formatters_pass_is_not_stale_and_is_rewound_with_the_edit(chat, model, folder):
    (folder / "a.txt").write_text("one\ntwo\n")
    add_trusted_hook(chat, "PostToolUse", SHOUTS, "Edit|Write")
    turn = turn_of(chat, model, read(), edit("one", "uno"), edit("TWO", "dos"))
    assert (folder / "a.txt").read_text() == "UNO\nDOS\n"
    assert [step.changed_files.on_row for step in hook_steps()] == ["modified a.txt"] * 2
    assert "A hook changed a.txt" in model.last_seen
    as_if_commands_were_long()
    rewind_by_default(chat, turn)
    assert (folder / "a.txt").read_text() == "one\ntwo\n"


@pytest.mark.slow
def test_hooks_get_claudes_payloads(chat, folder):
    add_trusted_hook(chat, "PreToolUse", "cat")
    add_trusted_hook(chat, "PostToolUse", "cat")
    chat.call("write", file_path="a.txt", content="é\n")
    chat.call("bash", command="echo hi", timeoutMs=5000)
    before_write, after_write, before_bash, after_bash = map(payload_of, hook_steps())
    common = {"session_id": str(chat.id), "cwd": str(folder), "hook_event_name": "PreToolUse", "tool_name": "Write"}
    assert common.items() <= before_write.items()
    assert before_write["tool_input"] == {"file_path": f"{folder}/a.txt", "content": "é\n"}
    assert after_write["tool_response"]["filePath"] == f"{folder}/a.txt"
    assert before_bash["tool_input"] == {"command": "echo hi", "timeout": 5000}
    assert after_bash["tool_response"]["stdout"] == "hi\n"


@pytest.mark.slow
def test_a_hook_that_fails_floods_or_times_out_does_not_block_and_its_row_says_so(chat, folder):
    add_trusted_hook(chat, "PreToolUse", "echo broken >&2; exit 1")
    add_trusted_hook(chat, "PreToolUse", "yes", timeout=0.5)
    assert chat.call("write", file_path="a.txt", content="a" * 500_000).settled
    _, flooded = hook_steps()
    assert len(flooded.result) < 60_000
    assert flooded.result.endswith("[timed out after 0.5 s]")
    for words in "exit 1", "broken", "timed out":
        assert words in chat.page()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ({"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "Not here"}}, "Not here"),
        ({"decision": "block", "reason": "Not now"}, "Not now"),
        ({"hookSpecificOutput": {"permissionDecision": "allow", "updatedInput": {"command": "ls"}}}, '"ls"'),
    ],
)
def test_json_can_block_a_call(chat, folder, answer, told):
    add_trusted_hook(chat, "PreToolUse", printing(**answer))
    assert told in chat.call("bash", command="touch ran").result
    assert not (folder / "ran").exists()


@pytest.mark.slow
def test_a_hook_can_have_the_person_asked(chat, folder):
    asking = {"permissionDecision": "ask", "permissionDecisionReason": "It deploys"}
    add_trusted_hook(chat, "PreToolUse", printing(hookSpecificOutput=asking))
    assert chat.call_unattended("bash", command="touch ran").state == "failed"
    chat.begin_call("bash", command="touch ran")
    assert "It deploys" in chat.approval().question
    chat.answer("reject")
    assert chat.end_call().state == "rejected"
    assert not (folder / "ran").exists()
    chat.begin_call("bash", command="touch ran")
    chat.answer("allow")
    assert chat.end_call().settled


@pytest.mark.slow
def test_a_hook_neither_skips_an_approval_nor_shares_a_wider_retry(chat, folder):
    chat.set_mode("read-only")
    add_trusted_hook(chat, "PreToolUse", printing(hookSpecificOutput={"permissionDecision": "allow"}))
    add_trusted_hook(chat, "PostToolUse", "touch by-hook")
    chat.begin_call("bash", command="touch ran", sandbox_permissions="workspace-write", justification="It must")
    chat.answer("allow")
    chat.wait()
    assert (folder / "ran").exists()
    assert not (folder / "by-hook").exists()
    assert hook_steps()[-1].card["exit_code"] == 1


@pytest.mark.slow
def test_a_finding_reaches_the_model_with_secrets_masked(chat, model, folder):
    (folder / ".gitignore").write_text(".env\n")
    (folder / ".env").write_text("API_TOKEN=quince-medlar-gooseberry\n")
    add_trusted_hook(chat, "PostToolUse", "cat .env >&2; exit 2 # quince-medlar-gooseberry")
    step = chat.call("write", file_path="a.txt", content="a\n")
    assert step.settled
    assert "a PostToolUse hook reports:\\nAPI_TOKEN=" in model.last_seen
    assert "gooseberry" not in model.last_seen + chat.page() + chat.step_body(hook_steps()[0])


@pytest.mark.slow
def test_stop_ends_a_hook_and_leaves_the_edit_reported_as_made(chat, model, folder):
    add_trusted_hook(chat, "PostToolUse", "touch began; sleep 60")
    chat.begin_call("write", file_path="a.txt", content="a\n")
    eventually((folder / "began").exists)
    turn = chat.stop()
    assert [step.state for step in turn.steps.order_by("pk")] == ["settled", "stopped"]
    assert chat.send("Again").state == "completed"
    assert not model.refused


@pytest.mark.slow
def test_continue_false_ends_the_turn_and_each_call_gets_a_result(chat, model, folder):
    add_trusted_hook(chat, "PostToolUse", printing(**{"continue": False, "stopReason": "Enough"}))
    model.will_call_all(("bash", {"command": "true"}), ("bash", {"command": "touch ran"}))
    turn = chat.send("Go")
    assert turn.error == "A PostToolUse hook stopped the turn: Enough"
    assert turn.entries.filter(type="result").count() == 2
    assert not (folder / "ran").exists()


@pytest.mark.slow
def test_calls_from_code_have_hooks_and_a_formatter_loses_none_of_their_edits(chat, folder):
    (folder / "a.txt").write_text("1 2 3\n")
    add_trusted_hook(chat, "PostToolUse", SHOUTS.replace("&&", "&& sleep 0.2 &&"), "Edit")
    edits = ", ".join(f'edit(file_path="a.txt", old_string="{n}", new_string="x{n}")' for n in "123")
    chat.call("run_code", code=f'import asyncio\nawait read(file_path="a.txt")\nawait asyncio.gather({edits})')
    assert (folder / "a.txt").read_text() == "X1 X2 X3\n"


@pytest.mark.slow
def test_a_helper_has_the_hooks_around_calls_and_no_others(chat, model, folder):
    for event in "UserPromptSubmit", "Stop":
        add_trusted_hook(chat, event, "true")
    add_trusted_hook(chat, "PostToolUse", SHOUTS, "Edit|Write")
    model.will_call("subagent", description="Write", prompt="Write it")
    model.will_call("write", file_path="a.txt", content="one\n")
    model.will_call_all(edit("ONE", "two"))
    turn = chat.send("Go")
    events = [step.arguments["description"] for step in hook_steps()]
    assert events == ["UserPromptSubmit", "PostToolUse", "PostToolUse", "Stop"]
    assert (folder / "a.txt").read_text() == "TWO\n"
    rewind_by_default(chat, turn)
    assert not (folder / "a.txt").exists()


@pytest.mark.slow
def test_a_hooks_pass_does_not_make_up_for_the_persons_unread_edit(chat, model, folder):
    (folder / "a.txt").write_text("one\n")
    turn_of(chat, model, read())
    (folder / "a.txt").write_text("one\nmine\n")
    add_trusted_hook(chat, "PreToolUse", "echo formatted >> a.txt")
    assert "changed since it was read" in chat.call("write", file_path="a.txt", content="").result


@pytest.mark.slow
def test_the_ready_made_hook_uses_ruff_only_in_a_project_that_has_it(chat, model, folder, scratch, monkeypatch):
    (scratch / "bin").mkdir()
    (scratch / "bin/ruff").symlink_to(Path(sys.executable).with_name("ruff"))
    monkeypatch.setenv("PATH", f"{scratch}/bin:{os.environ['PATH']}")
    chat.client.post(reverse("save_hooks", args=[chat.session.workspace_id]), {"on": "on"})
    chat.call("write", file_path="a b.py", content="import os\nx=1\n")
    assert (folder / "a b.py").read_text() == "import os\nx=1\n"
    (folder / "pyproject.toml").write_text("[tool.ruff.lint]\nselect = ['F']\n")
    commit_all(folder)
    turn = turn_of(chat, model, edit("x=1", "x=2", "a b.py"))
    assert (folder / "a b.py").read_text() == "import os\n\nx = 2\n"
    assert "F401" in model.last_seen
    assert turn.change_set.total_files == 1
