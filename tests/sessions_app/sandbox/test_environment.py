import os
import sys

import pytest

from review_app.errors import Refusal
from sessions_app.actions.setup import workspace_settings
from sessions_app.models import Workspace
from sessions_app.sandbox import launch
from sessions_app.sandbox.environment import environment_for, held_back

KEPT = {
    "PIP_INDEX_URL": "https://mirror.example/simple",
    "GIT_SSL_CAINFO": "/etc/company.pem",
    "LD_LIBRARY_PATH": "/opt/cuda/lib",
    "ANDROID_HOME": "/opt/android",
    "GIT_SSH_COMMAND": "ssh -p 2222",
    "REMOTE": "ssh://git@example.com:22/shop",
    "DJANGO_SETTINGS_MODULE": "shop.settings",
}
HELD_BACK = {
    "ANTHROPIC_API_KEY": "dummy",
    "npm_config__authToken": "dummy",
    "CLIENT_SECRET": "dummy",
    "PGPASSWORD": "dummy",
    "DATABASE_URL": "postgres://shop:dummy@localhost/shop",
    "CACHE_URL": "redis://:dummy@localhost",
    "GIT_DIR": "/elsewhere/.git",
    "GIT_INDEX_FILE": "/elsewhere/index",
    "GIT_WORK_TREE": "/elsewhere",
    "SSH_AUTH_SOCK": "/nowhere/agent",
}


@pytest.fixture
def started_with(monkeypatch):
    def start(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return start


@pytest.fixture
def workspace(owner, folder):
    return Workspace.objects.create(owner=owner, path=str(folder))


def test_commands_get_the_persons_environment_less_its_secrets(started_with, access_of, owner, folder):
    started_with(KEPT | HELD_BACK)
    for mode, exceptions in [("workspace-write", set()), ("danger-full-access", {"SSH_AUTH_SOCK"})]:
        environment = environment_for(access_of(owner, folder, mode))
        assert KEPT.items() <= environment.items()
        assert environment.keys() & HELD_BACK.keys() == exceptions
        assert not [name for name in environment if name.startswith("ODA_")]
    assert HELD_BACK.keys() <= held_back().keys()


def test_git_config_variables_go_whole_or_not_at_all(started_with, access_of, owner, folder, workspace):
    def passed():
        return {name for name in environment_for(access_of(owner, folder)) if name.startswith("GIT_CONFIG_")}

    harmless = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "A"}
    started_with(harmless)
    assert passed() == harmless.keys()
    started_with({"GIT_CONFIG_KEY_0": "http.extraHeader", "GIT_CONFIG_VALUE_0": "Authorization: dummy"})
    assert passed() == set()
    workspace_settings.pass_variable(workspace, "GIT_CONFIG_*")
    assert passed() == harmless.keys()


def test_odas_own_virtualenv_is_taken_out(started_with, access_of, owner, folder, monkeypatch):
    monkeypatch.setattr(sys, "base_prefix", "/usr")
    started_with({"VIRTUAL_ENV": sys.prefix, "PATH": f"{sys.prefix}/bin:/usr/bin"})
    environment = environment_for(access_of(owner, folder))
    assert (environment["PATH"], environment.get("VIRTUAL_ENV")) == ("/usr/bin", None)


def test_a_team_server_and_an_ordinary_account_keep_to_a_list(
    started_with, access_of, owner, outsider, folder, settings
):
    started_with(KEPT)
    Workspace.objects.create(owner=outsider, path=str(folder), variables={"ANDROID_HOME": None})
    assert not environment_for(access_of(outsider, folder)).keys() & KEPT.keys()
    settings.ODA_PUBLIC_URL = "https://oda.example"
    assert not environment_for(access_of(owner, folder)).keys() & KEPT.keys()


def test_a_workspace_adds_variables_and_passes_on_held_back_ones(backend, started_with, shell, workspace):
    started_with({"NPM_TOKEN": "passed", "LC_ALL": "C.UTF-8"})
    workspace_settings.pass_variable(workspace, "NPM_TOKEN")
    workspace_settings.set_variable(workspace, "GREETING", "grüß\n$you = 'x'")
    assert shell('echo "$NPM_TOKEN $GREETING $LC_ALL"') == (0, "passed grüß\n$you = 'x' C.UTF-8\n")
    assert "you" not in str(Workspace.objects.values().get())


def test_the_loaders_variables_act_only_inside_the_sandbox(backend, shell, workspace):
    workspace_settings.set_variable(workspace, "LD_DEBUG", "files")
    _, output = shell("true")
    loaded_for = {line.split()[-1] for line in output.splitlines() if "initialize program:" in line}
    assert {os.path.basename(program) for program in loaded_for} == {"bash"}


def test_a_variable_from_before_the_key_changed_is_named(access_of, owner, folder, workspace, settings):
    workspace_settings.set_variable(workspace, "GREETING", "hello")
    settings.SECRET_KEY = "another"
    access = access_of(owner, folder)
    with pytest.raises(Refusal, match="variable GREETING cannot be read"):
        environment_for(access)


def test_commands_get_their_variables_on_a_python_without_memfd_create(tools, monkeypatch):
    flag, code, folder = launch.START_LAUNCHER
    monkeypatch.setattr(launch, "START_LAUNCHER", (flag, f"import os; vars(os).pop('memfd_create', 0); {code}", folder))
    assert tools.call("bash", command="echo $GIT_PAGER", description="Try").result == "cat\n"
