"""Real toolchains under each sandbox. They download from PyPI and npm, so only `make test-toolchains` runs them."""

import os

import pytest

from sessions_app.actions.setup import workspace_settings
from sessions_app.models import Approval
from sessions_app.sandbox import package_managers
from sessions_app.sandbox.package_managers import MANAGERS
from tests.sessions_app.sandbox.conftest import backend, broken_bubblewrap  # noqa: F401


@pytest.fixture(autouse=True)
def home(scratch, monkeypatch, settings):
    """A person's home folder of the test's own, and empty caches."""
    if os.geteuid() == 0:
        pytest.fail("Run these as an unprivileged user: the sandbox treats root's files differently.")
    folder = scratch / "home"
    (folder / ".cache").mkdir(parents=True)
    (folder / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "CARGO_HOME", "GOPATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(package_managers, "MANAGERS", MANAGERS)
    settings.ODA_WORKSPACES_DIR = scratch / "workspaces"
    return folder


@pytest.fixture
def run(backend, chat, home):  # noqa: F811
    """Runs a script as a step in the default mode. It must succeed unasked, undenied, and leave the home alone."""

    def run_script(script, chat=chat):
        workspace_settings.accept_sandbox(chat.session.workspace)
        before = sorted(home.rglob("*"))
        step = chat.call("bash", command=f"set -e\n{script}", timeoutMs=600_000)
        assert (step.card["exit_code"], step.card["denial"]) == (0, ""), step.result
        assert not step.hosts.refused
        assert not Approval.objects.exists()
        assert sorted(home.rglob("*")) == before
        return step.result

    return run_script
