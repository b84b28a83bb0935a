"""`oda run` with another agent."""

import pytest

from tests.support import hosted
from tests.support.git import git


@pytest.mark.slow
def test_files_with_secrets_are_hidden_until_they_are_allowed(command, folder, scratch, settings, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(scratch / "state"))
    settings.ODA_MODEL = f"acp:{hosted.COMMAND}"
    (folder / ".gitignore").write_text(".env\n")
    (folder / ".env").write_text("STRIPE_KEY=gooseberry-0123456789\n")
    script = "do say(subprocess.getoutput('cat .env | rev; touch new; git add -A; git status --short'))"
    hidden = command("run", script)
    assert (hidden.code, "Permission denied" in hidden.stdout) == (0, True)
    assert "A  new" in hidden.stdout
    assert "--agents-read-secrets" in hidden.stderr
    command("workspace", str(folder), "--agents-read-secrets")
    assert "gooseberry"[::-1] in command("run", script).stdout


@pytest.mark.slow
@pytest.mark.parametrize("where", [(), ("--worktree",)])
def test_git_and_npm_work_without_the_tokens_in_their_settings(command, folder, scratch, settings, monkeypatch, where):
    home = scratch / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("CODEX_HOME", str(scratch / "state"))
    settings.ODA_MODEL = f"acp:{hosted.COMMAND}"
    (home / ".npmrc").write_text("fund=false\n//npm.test/:_authToken=gooseberry-0123456789\n")
    (home / ".gitconfig").write_text("[http]\nextraHeader = Authorization: Bearer gooseberry-2222222222\n")
    git(folder, "remote", "add", "origin", "https://me:gooseberry-1111111111@forge.test/shop.git")
    reads = "(git config --list; cat ~/.npmrc) | rev; touch new; git add -A; git status --short"
    script = f"do say(subprocess.getoutput('{reads}'))"

    hidden = command("run", *where, script)
    seen = hidden.stdout[::-1]
    assert "gooseberry" not in seen
    assert "@forge.test/shop.git" in seen
    assert "fund=false" in seen
    assert "A  new" in hidden.stdout
    assert ".git/config" in hidden.stderr
    assert "gooseberry" in git(folder, "remote", "get-url", "origin")
    command("workspace", str(folder), "--agents-read-secrets")
    assert command("run", *where, script).stdout[::-1].count("gooseberry") == 3
