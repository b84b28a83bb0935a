"""Git itself makes the commit, with hooks that fix files, take long, or are not there."""

import subprocess

import pytest
from django.core.management import CommandError
from django.utils import timezone

from review_app.git import real_index
from review_app.models import Checkout
from sessions_app.actions.git import runs
from sessions_app.actions.worktrees import creation
from sessions_app.models import GitRun
from tests.support.committing import add_program, boxes, name_the_author, oda_commit, ticked, ticked_names
from tests.support.git import ENVIRONMENT, git, in_shell
from tests.support.reviewing import commit, numbered, put
from tests.support.server import oda_command, oda_environment
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow
TIDY = "grep -q ' $' notes || exit 0; sed -i 's/ *$//' notes; exit 1"
# As pre-commit does, it takes what is not staged off the disk while it works.
SLOW = "git checkout -q -- .; echo 'Checking <all>'; touch .git/hooked; while [ ! -e .git/go ]; do sleep 0.05; done"


@pytest.fixture(autouse=True)
def author(folder):
    name_the_author(folder)


@pytest.mark.parametrize("first_line", ["line 1", "mine"], ids=["the chat's file", "a shared file"])
def test_a_hook_that_fails_by_fixing_is_tried_once_more(chat, folder, first_line):
    commit(folder, {"notes": numbered(9, n1="line 1", n5="untidy ")})
    put(folder, {"notes": numbered(9, n1=first_line, n5="untidy ")})
    chat.call("bash", command="echo agent >> notes")
    add_program(folder / ".git/hooks/pre-commit", TIDY)

    oda_commit(chat)

    assert git(folder, "show", "HEAD:notes") == numbered(9, n1="line 1", n5="untidy") + "agent\n"
    assert (folder / "notes").read_text() == numbered(9, n1=first_line, n5="untidy") + "agent\n"


def test_what_a_hook_rewrote_is_not_taken_for_the_persons_edit(chat, folder):
    commit(folder, {"notes": "old\n"})
    chat.write("notes", "new \n")
    add_program(folder / ".git/hooks/pre-commit", "sed -i 's/ *$//' notes; exit 1")
    with pytest.raises(CommandError, match="pre-commit hook failed"):
        oda_commit(chat)
    assert ticked_names(chat) == ["notes"]

    add_program(folder / ".git/hooks/pre-commit", "sed -i s/new/New/ notes")
    assert "notes changed while the hooks ran" in chat.post("commit", message="Add", file=ticked(chat)).text
    chat.write("notes", "Newer\n")
    assert ticked_names(chat) == ["notes"]


def test_a_failing_hook_that_wipes_the_edits_loses_none(chat, folder):
    chat.write("new", "new\n")
    put(folder, {"README.md": "mine\n"})
    add_program(folder / ".git/hooks/pre-commit", "git reset -q --hard; exit 1")
    with pytest.raises(CommandError, match="pre-commit hook failed"):
        oda_commit(chat)
    assert [(folder / name).read_text() for name in ("new", "README.md")] == ["new\n", "mine\n"]


@pytest.mark.parametrize(
    ("hook", "left"),
    [
        ("git checkout -q -- .; sed -i 5s/.*/fixed/ notes", {"n1": "mine", "n5": "fixed"}),
        ("sed -i 1s/.*/typed/ notes", {"n1": "typed"}),
    ],
    ids=["the hook rewrote it without my edit", "I went on typing"],
)
def test_after_a_failure_a_shared_file_has_my_latest_edit(chat, folder, hook, left):
    commit(folder, {"notes": numbered(9)})
    put(folder, {"notes": numbered(9, n1="mine")})
    chat.call("bash", command="echo agent >> notes")
    add_program(folder / ".git/hooks/pre-commit", f"{hook}; exit 1")
    with pytest.raises(CommandError, match="pre-commit hook failed"):
        oda_commit(chat)
    assert (folder / "notes").read_text() == numbered(9, **left) + "agent\n"


def test_the_index_follows_although_an_editor_holds_its_lock_for_a_moment(chat, folder, monkeypatch):
    chat.write("new", "new\n")
    lock = folder / ".git/index.lock"
    stage_since = real_index._stage_since
    holds = iter([lock.touch, lock.unlink])
    monkeypatch.setattr(real_index, "_stage_since", lambda *arguments: next(holds)() or stage_since(*arguments))
    oda_commit(chat)
    assert git(folder, "status", "--short") == ""


def test_ignored_hooks_run_in_a_worktree_and_a_missing_folder_is_said(chat, folder):
    git(folder, "config", "core.hooksPath", ".husky/_")
    put(folder, {".husky/_/.gitignore": "*\n"})
    add_program(folder / ".husky/_/pre-commit", "exit 1")
    tree = creation.create_for(chat.session).root
    put(tree, {"new": "new\n"})
    with pytest.raises(CommandError, match="pre-commit hook failed"):
        oda_commit(chat)

    in_shell(tree, "rm -r .husky")
    assert ".husky/_, is missing" in chat.get("commit")
    assert ".husky/_, is missing" in chat.post("commit", message="Add", file=ticked(chat)).text


def test_the_index_is_as_git_would_leave_it(chat, folder):
    commit(folder, dict.fromkeys([".env", "local", "assumed", "run", "mine"], "old\n"))
    in_shell(folder, "git update-index --skip-worktree local; git update-index --assume-unchanged assumed")
    in_shell(folder, "git rm -q --cached mine")
    edits = "git rm -q --cached .env; printf '.env\\n*.log\\n' > .gitignore; echo new | tee local forced.log"
    chat.call("bash", command=f"{edits}; git add -f forced.log; git update-index --chmod=+x run; chmod +x run")

    result = oda_commit(chat)

    assert result["files"] == [".env", ".gitignore", "forced.log", "run"]
    assert [(file["path"], "skip-worktree" in file["reason"]) for file in result["skipped"]] == [("local", True)]
    assert (folder / ".env").read_text() == "old\n"
    assert git(folder, "ls-files", "-v", "local", "assumed") == "h assumed\nS local\n"
    assert git(folder, "status", "--short") == "D  mine\n?? mine\n"


def test_any_file_can_be_ticked_and_a_first_commit_works(chat, folder):
    in_shell(folder, "rm -rf .git; git init -q -b main")
    name_the_author(folder)
    chat.write("new", "new\n")
    put(folder, {"mine": "mine\n", "new": "new\nmine\n"})
    offered = boxes(chat)
    assert ticked_names(chat) == ["new"]

    chat.post("commit", message="First", file=[offered["README.md"]["value"], "whole-" + offered["new"]["value"]])

    assert git(folder, "status", "--short") == "?? mine\n"
    assert oda_commit(chat, "The rest", "--all")["files"] == ["mine"]


@pytest.fixture
def slow_commit(chat, folder, monkeypatch):
    """Starts a commit whose hook waits, and returns its run."""
    monkeypatch.setattr(runs, "WAIT_SECONDS", 0)

    def start(hook):
        chat.write("new", "new\n")
        put(folder, {"README.md": "mine\n"})
        add_program(folder / ".git/hooks" / hook, SLOW if hook == "pre-commit" else SLOW.partition(";")[2])
        assert "Stop" in chat.post("commit", message="Its own message", file=ticked(chat)).text
        run = GitRun.objects.get().pk
        eventually(lambda: "Checking &lt;all&gt;" in chat.get("git_run", run=run))
        return run

    return start


def ended():
    return eventually(GitRun.objects.exclude(ended=None).first)


def test_a_slow_hook_shows_its_output_and_stop_brings_back_what_it_had_set_aside(chat, folder, slow_commit):
    run = slow_commit("pre-commit")
    assert "Checking" in chat.get("commit")
    assert (folder / "README.md").read_text() == "# Sample\n"

    chat.client.post(chat.url("stop_git_run"), query_params={"run": run})

    assert ended().problem == "The commit was stopped."
    assert (folder / "README.md").read_text() == "mine\n"
    assert git(folder, "status", "--short") == " M README.md\n?? new\n"
    assert "Its own message</textarea>" in chat.get("commit")
    assert not list(folder.glob(".git/*.lock"))


def test_a_commit_that_the_person_begins_meanwhile_cannot_change_the_message(chat, folder, slow_commit):
    run = slow_commit("commit-msg")
    own = subprocess.run(["git", "commit", "--allow-empty"], cwd=folder, env=ENVIRONMENT, capture_output=True)
    assert b"index.lock" in own.stderr
    (folder / ".git/go").touch()
    ended()
    assert "Committed to" in chat.get("git_run", run=run)
    assert git(folder, "log", "-1", "--format=%B") == "Its own message\n\n"


def test_a_stop_after_the_commit_leaves_it_made_and_says_so(chat, folder, slow_commit):
    run = slow_commit("post-commit")
    chat.client.post(chat.url("stop_git_run"), query_params={"run": run})
    ended()
    assert "stopped in a hook that runs after the commit" in chat.get("git_run", run=run)
    assert git(folder, "status", "--short") == " M README.md\n"


@pytest.mark.parametrize(("hook", "status"), [("pre-commit", " M README.md\n?? new\n"), ("post-commit", "")])
def test_a_commit_that_was_killed_is_settled(chat, folder, hook, status):
    chat.write("new", "new\n")
    if hook == "pre-commit":
        put(folder, {"README.md": "mine\n"})
    add_program(folder / ".git/hooks" / hook, SLOW)
    with subprocess.Popen(oda_command("commit", chat.id, "-m", "Add"), env=oda_environment()) as process:
        eventually((folder / ".git/hooked").exists, patience=120)
        process.kill()
    eventually(lambda: not (folder / ".git/index.lock").exists())
    for model in (Checkout, GitRun):
        model.objects.update(lease_until=timezone.now())

    runs.settle_abandoned()

    assert git(folder, "status", "--short") == status
    assert not list(folder.glob(".git/oda-*"))
