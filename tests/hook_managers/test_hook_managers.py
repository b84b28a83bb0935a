"""Commits through the real pre-commit, husky and lint-staged. `make test-git` installs them, and names their folder."""

import os
from pathlib import Path

import pytest
from django.core.management import CommandError

from sessions_app.actions.git import runs
from sessions_app.actions.worktrees import creation
from sessions_app.models import GitRun
from tests.support.committing import name_the_author, oda_commit, ticked, ticked_names
from tests.support.git import git, in_shell
from tests.support.reviewing import commit, numbered, put
from tests.support.waiting import eventually

TOOLS = Path(os.environ["HOOK_MANAGERS"])
PRE_COMMIT = """
repos:
- repo: local
  hooks:
  - {id: tidy, name: Tidy, language: system, entry: %s}
"""
WAITS = "sh -c 'touch .git/hooked; sleep 100'"


@pytest.fixture(autouse=True)
def author(folder):
    name_the_author(folder)


def with_pre_commit(folder, entry):
    commit(folder, {".pre-commit-config.yaml": PRE_COMMIT % f'"{entry}"'})
    in_shell(folder, f"PRE_COMMIT_HOME=$PWD/../cache {TOOLS}/bin/pre-commit install")


def with_husky(folder, task):
    files = {".gitignore": "node_modules\n", ".lintstagedrc": f'{{"*.js": "{task}"}}'}
    commit(folder, files | {".husky/pre-commit": f"PATH={TOOLS}/node_modules/.bin:$PATH lint-staged\n"})
    in_shell(folder, f"{TOOLS}/node_modules/.bin/husky")


@pytest.mark.parametrize("in_worktree", [False, True])
def test_pre_commits_whitespace_fixer_passes_on_the_second_try(chat, folder, in_worktree):
    commit(folder, dict.fromkeys(["own", "shared"], numbered(20, n10="untidy ")))
    with_pre_commit(folder, TOOLS / "bin/trailing-whitespace-fixer")
    put(folder, {"shared": numbered(20, n1="mine", n10="untidy "), "README.md": "mine \n"})
    root = creation.create_for(chat.session).root if in_worktree else folder
    chat.call("bash", command="echo agent | tee -a own shared")

    assert oda_commit(chat)["files"] == ["own", "shared"]

    tidied = numbered(20, n10="untidy") + "agent\n"
    assert git(root, "show", "HEAD:own") == git(root, "show", "HEAD:shared") == tidied
    assert (root / "shared").read_text() == tidied.replace("line 1\n", "mine\n")
    assert (root / "README.md").read_text() == "mine \n"
    assert git(root, "status", "--short") == " M README.md\n M shared\n"


@pytest.mark.parametrize("in_worktree", [False, True])
def test_lint_staged_formats_the_chats_part_through_husky(chat, folder, in_worktree):
    lines = "".join(f"const a{number} = {number};\n" for number in range(20))
    commit(folder, {"shop.js": lines})
    with_husky(folder, "prettier --write")
    put(folder, {"shop.js": "// mine\n" + lines})
    root = creation.create_for(chat.session).root if in_worktree else folder
    chat.call("bash", command="echo 'let  x=1' >> shop.js")

    oda_commit(chat)

    assert git(root, "show", "HEAD:shop.js") == lines + "let x = 1;\n"
    assert (root / "shop.js").read_text() == "// mine\n" + lines + "let x = 1;\n"
    assert git(root, "status", "--short") + git(root, "stash", "list") == " M shop.js\n"

    chat.call("bash", command="sed -i 's/let x = 1;/let (/' shop.js")
    assert ticked_names(chat) == ["shop.js"]
    with pytest.raises(CommandError, match="pre-commit hook failed"):
        oda_commit(chat)
    assert (root / "shop.js").read_text() == "// mine\n" + lines + "let (\n"


@pytest.mark.parametrize("install", [with_pre_commit, with_husky])
def test_stop_loses_nothing_that_the_hook_had_set_aside(chat, folder, install, monkeypatch):
    monkeypatch.setattr(runs, "WAIT_SECONDS", 0)
    commit(folder, {"shop.js": numbered(20)})
    install(folder, WAITS)
    put(folder, {"shop.js": numbered(20, n1="mine"), "README.md": "mine\n"})
    chat.call("bash", command="echo agent >> shop.js")
    chat.post("commit", message="Add", file=ticked(chat))
    eventually((folder / ".git/hooked").exists, patience=60)
    assert "mine" not in (folder / "shop.js").read_text()

    runs.stop(GitRun.objects.get())

    assert eventually(GitRun.objects.exclude(ended=None).first).problem == "The commit was stopped."
    assert (folder / "shop.js").read_text() == numbered(20, n1="mine") + "agent\n"
    assert (folder / "README.md").read_text() == "mine\n"
