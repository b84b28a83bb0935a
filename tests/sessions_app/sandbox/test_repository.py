"""Git works wherever in a repository the workspace lies, and no file in the workspace widens that."""

import pytest

from sessions_app.actions.setup import workspace_settings
from tests.support.git import commit_all, git

EVERYDAY_GIT = """set -e; git() { command git -c user.name=A -c user.email=a@example.com "$@"; }
git switch -qc work; echo 1 > new; git add new; git commit -qm Added; echo 2 > new; git stash -q; git stash pop -q"""


@pytest.fixture(params=["subfolder", "worktree", "subfolder of a worktree"])
def workspace(request, folder, scratch):
    (folder / "part").mkdir()
    (folder / "part/kept").touch()
    commit_all(folder)
    git(folder, "worktree", "add", "-q", scratch / "linked")
    places = {"subfolder": "ws/part", "worktree": "linked", "subfolder of a worktree": "linked/part"}
    return scratch / places[request.param]


def test_commit_switch_and_stash_work(backend, shell, workspace, folder):
    assert shell(EVERYDAY_GIT, workspace=workspace) == (0, "")
    assert git(folder, "log", "-1", "--format=%s", "work") == "Added\n"
    config = (folder / ".git/config").read_text()
    shell(f"touch {folder}/outside {folder}/.git/hooks/x; git config a.b c", workspace=workspace)
    assert not (folder / "outside").exists()
    if backend == "bubblewrap":
        assert (folder / ".git/config").read_text() == config
        assert not (folder / ".git/hooks/x").exists()


def test_a_submodules_git_folder_is_writable(access_of, owner, folder, scratch):
    git(scratch, "init", "-q", "outer")
    git(scratch / "outer", "-c", "protocol.file.allow=always", "submodule", "add", "-q", folder, "inner")
    access = access_of(owner, scratch / "outer/inner")
    names = ("modules/inner/index", "modules/inner/config", "index")
    assert [access.may_write(scratch / "outer/.git" / name) for name in names] == [True, False, False]


def test_a_git_file_or_link_in_the_workspace_opens_no_other_repository(access_of, owner, folder, scratch):
    git(folder, "worktree", "add", "-q", scratch / "linked")
    for name in ("file", "worktree", "link", "common"):
        (scratch / name).mkdir()
    (scratch / "file/.git").write_text(f"gitdir: {folder}/.git")
    (scratch / "worktree/.git").write_text(f"gitdir: {folder}/.git/worktrees/linked")
    (scratch / "link/.git").symlink_to(folder / ".git")
    git(scratch / "common", "init", "-q")
    (scratch / "common/.git/commondir").write_text(f"{folder}/.git")
    for name in ("file", "worktree", "link", "common"):
        assert not access_of(owner, scratch / name).may_write(folder / ".git/index"), name


def test_hooks_and_config_are_protected_in_any_spelling(access_of, owner, folder):
    access = access_of(owner, folder)
    for name in (".GIT/hooks/x", ".git/HOOKS/x", ".Git/Config", ".git./hooks/x", ".git/commondir"):
        assert not access.may_write(folder / name), name
    for name in (".github/hooks/x", ".git/config-notes", "hooks/x"):
        assert access.may_write(folder / name), name


def test_a_namesake_of_the_data_folder_is_hidden_only_where_case_is_ignored(access_of, owner, scratch, settings):
    settings.ODA_DATA_DIR = scratch / "Data"
    settings.ODA_DATA_DIR.mkdir()
    ignores_case = (scratch / "DATA").exists()
    assert access_of(owner, scratch).may_read(scratch / "data/notes") != ignores_case


@pytest.mark.slow
def test_git_that_must_rewrite_a_file_above_the_workspace_gets_a_named_denial(backend, make_chat, owner, folder):
    (folder / "part").mkdir()
    (folder / "README.md").write_text("changed")
    chat = make_chat(owner, folder / "part")
    workspace_settings.accept_sandbox(chat.session.workspace)
    step = chat.call("bash", command="git restore ../README.md")
    assert step.card["denied_path"] == str(folder / "README.md")
