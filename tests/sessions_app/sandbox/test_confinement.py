import asyncio
import os
import shutil
import sys

import pytest

from review_app.errors import Refusal
from sessions_app import sandbox
from sessions_app.sandbox.policy import home_of
from tests.support.commands import run_in_sandbox
from tests.support.git import git


def test_a_command_writes_in_the_workspace_and_the_temporary_area_only(backend, shell, folder, scratch, tmp_path):
    (scratch / "kept").write_text("mine")
    (folder / "out").symlink_to(scratch)
    shell(f"echo a > inside; echo a > {tmp_path}/t; echo a > ../new; echo a > out/new; : > ../kept; rm ../kept")
    assert (folder / "inside").exists()
    assert (tmp_path / "t").exists()
    assert not (scratch / "new").exists()
    assert (scratch / "kept").read_text() == "mine"


def test_read_only_reads_anywhere_and_writes_nowhere(backend, shell, folder, scratch, tmp_path):
    (scratch / "notes").write_text("outside")
    _, output = shell(f"cat ../notes; touch new {tmp_path}/t 2>/dev/null", "read-only")
    assert output == "outside"
    assert not (folder / "new").exists()
    assert not (tmp_path / "t").exists()


def test_full_access_writes_anywhere(shell, scratch):
    assert shell("touch ../new .git/hooks/new", "danger-full-access") == (0, "")
    assert (scratch / "new").exists()


@pytest.mark.parametrize("mode", ["workspace-write", "danger-full-access"])
def test_the_environment_holds_no_key(backend, shell, monkeypatch, mode):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-dummy")
    monkeypatch.setenv("ODA_API_KEY", "sk-dummy")
    _, output = shell("env", mode)
    assert "PATH=" in output
    assert "sk-dummy" not in output


def test_the_data_folder_cannot_be_read(backend, shell, settings):
    code, output = shell(f"cat {settings.ODA_DATA_DIR}/secret-key")
    assert code == 1
    assert "Permission denied" in output


def test_the_server_process_is_out_of_sight(backend, shell):
    assert shell(f"cat /proc/{os.getpid()}/environ")[0] == 1


def test_git_works(backend, shell, folder):
    assert shell("touch a && git add a && git -c user.name=A -c user.email=a@example.com commit -qm Add") == (0, "")
    assert "Add" in git(folder, "log", "-1")


def test_a_broken_bubblewrap_gives_way_to_landlock(broken_bubblewrap):
    assert sandbox.describe() != "bubblewrap"


def test_landlock_declines_a_workspace_that_holds_the_data_folder(broken_bubblewrap, shell, settings):
    with pytest.raises(sandbox.NoSandbox):
        shell("true", workspace=settings.SCRATCH)


def test_an_ordinary_account_runs_nothing_without_bubblewrap(broken_bubblewrap, access_of, outsider, folder):
    with pytest.raises(Refusal, match="need bubblewrap"):
        asyncio.run(sandbox.prepare(access_of(outsider, folder), ["true"], or_unconfined=True))


@pytest.mark.parametrize("backend", ["bubblewrap"], indirect=True)
@pytest.mark.usefixtures("backend")
class TestBubblewrap:
    def test_git_hooks_and_config_cannot_be_changed_or_moved_aside(self, shell, folder):
        config = (folder / ".git/config").read_bytes()
        shell("touch .git/hooks/pre-commit; git config a.b c; mv .git/hooks h; mv .git old; rm .git/config")
        assert (folder / ".git/config").read_bytes() == config
        assert (folder / ".git/hooks").is_dir()
        assert not (folder / ".git/hooks/pre-commit").exists()

    def test_missing_hooks_cannot_be_made(self, shell, folder):
        shutil.rmtree(folder / ".git/hooks")
        assert shell("mkdir -p .git/hooks && touch .git/hooks/pre-commit")[0] == 1

    def test_a_linked_worktree_cannot_be_pointed_elsewhere(self, shell, folder, scratch):
        git(folder, "worktree", "add", "-q", scratch / "linked")
        assert shell("echo 'gitdir: other' > .git", workspace=scratch / "linked")[0] == 1

    def test_a_new_repository_can_be_made(self, shell, folder):
        shutil.rmtree(folder / ".git")
        assert shell("git init -q -b main") == (0, "")

    def test_a_data_folder_inside_the_workspace_stays_hidden_and_in_place(self, shell, folder, settings):
        settings.ODA_DATA_DIR = folder / "share" / "oda"
        settings.ODA_DATA_DIR.mkdir(parents=True)
        (settings.ODA_DATA_DIR / "key").write_text("hunter2")
        assert "hunter2" not in shell("cat share/oda/key; rm -rf share; mv share moved")[1]
        assert (settings.ODA_DATA_DIR / "key").exists()

    def test_an_ordinary_account_sees_only_its_own_folders(self, shell, outsider, folder, scratch, tmp_path):
        for secret in (scratch / "secret", tmp_path / "secret"):
            secret.write_text("hunter2")
        _, output = shell(f"cat README.md ../secret {tmp_path}/secret; touch new /tmp/mine", user=outsider)
        assert "# Sample" in output
        assert "hunter2" not in output
        assert (folder / "new").exists()
        assert (home_of(outsider.account) / ".tmp" / "mine").exists()

    def test_an_ordinary_account_writes_nothing_under_read_only(self, shell, outsider):
        assert shell("touch new || touch /tmp/new || touch /new", "read-only", user=outsider)[0] == 1

    def test_hooks_that_link_outside_bring_nothing_in(self, shell, outsider, folder, scratch):
        (scratch / "other").mkdir()
        (scratch / "other" / "secret").write_text("hunter2")
        shutil.rmtree(folder / ".git/hooks")
        (folder / ".git/hooks").symlink_to(scratch / "other")
        assert "No such file" in shell("cat .git/hooks/secret", user=outsider)[1]


def test_a_missing_program_is_said_plainly(backend, access_of, owner, folder):
    code, output = run_in_sandbox(access_of(owner, folder), [f"{sys.prefix}/no-such-program"])
    assert code != 0
    assert "No such file or directory" in output
