from tests.support.git import git


def test_a_command_asks_where_no_sandbox_can_hold_it(broken_bubblewrap, chat, model, folder, settings):
    settings.ODA_DATA_DIR = folder / "data"
    settings.ODA_DATA_DIR.mkdir()
    for answer, made in [("reject", False), ("allow", True)]:
        model.will_call("bash", command="touch made", description="Make a file")
        chat.start("Go")
        assert chat.approval().question == "run a command without a sandbox"
        chat.answer(answer)
        chat.wait()
        assert (folder / "made").exists() == made


def test_a_denial_is_named_with_the_way_to_retry(backend, tools):
    step = tools.call("bash", command="touch ../outside", description="Write outside")
    assert "\n[sandbox: file access denied under workspace-write mode]\n" in step.result
    assert 'sandbox_permissions "danger-full-access"' in step.result
    assert step.result.endswith("[exit code: 1]")


def test_searches_work_in_each_sandbox(backend, tools):
    assert tools.call("grep", pattern="Sample").result == "README.md\n  1: # Sample"
    assert tools.call("glob", pattern="*.md").result == "README.md"


def test_a_denial_is_named_whatever_the_exit_code_and_only_when_there_was_one(backend, chat, model, scratch, settings):
    git(scratch, "init", "-q", "--bare", "ws/remote.git")
    git(scratch / "ws", "remote", "add", "origin", "remote.git")
    is_denied = {
        "git push -u origin main": backend == "bubblewrap",
        "seq 30000; mkdir ../outside; seq 30000": True,
        f"cat {settings.ODA_DATA_DIR}/secret-key": True,
        "echo 'expected Permission denied, got 200'; exit 1": False,
        "touch closed; chmod 0 closed; cat closed": False,
    }
    model.will_call_all(*(("bash", {"command": command}) for command in is_denied))
    steps = chat.send("Go").steps.all()
    assert {step.arguments["command"]: "[sandbox: file access denied" in step.result for step in steps} == is_denied
