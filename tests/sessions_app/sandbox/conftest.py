import os

import pytest

from sessions_app import sandbox
from sessions_app.actions.setup import workspace_settings
from sessions_app.models import Account, Workspace
from sessions_app.sandbox.policy import access_for
from tests.support import sites
from tests.support.commands import run_in_sandbox
from tests.support.programs import cannot_run


@pytest.fixture
def broken_bubblewrap(scratch, monkeypatch):
    program = scratch / "bin" / "bwrap"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\nexit 1\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")


@pytest.fixture(params=["bubblewrap", "landlock"])
def backend(request):
    """Each sandbox in turn. The `chat` fixture's workspace has accepted what it cannot prove."""
    if request.param == "landlock":
        request.getfixturevalue("broken_bubblewrap")
    if sandbox.describe() != request.param:
        cannot_run(f"{request.param} does not work on this machine")
    if "chat" in request.fixturenames:
        workspace_settings.accept_sandbox(request.getfixturevalue("chat").session.workspace)
    return request.param


@pytest.fixture
def access_of():
    def make(user, folder, mode="workspace-write"):
        workspace = Workspace.objects.get_or_create(owner=user, path=str(folder))[0]
        return access_for(Account.of(user), workspace, mode)

    return make


@pytest.fixture
def shell(access_of, owner, folder):
    def run(script, mode="workspace-write", user=owner, workspace=folder):
        return run_in_sandbox(access_of(user, workspace, mode), ["bash", "-c", script])

    return run


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    """Several tests leave a process that ignores TERM."""
    monkeypatch.setattr("sessions_app.sandbox.process.GRACE_SECONDS", 0.2)


@pytest.fixture
def bubblewrap():
    if not sandbox.in_use().has_own_networks:
        cannot_run("bubblewrap does not work on this machine")


@pytest.fixture
def site():
    """A service on this machine."""
    with sites.serving() as server:
        yield server


@pytest.fixture
def internet(monkeypatch):
    """Every made-up host, behind the proxy that Oda was started with."""
    with sites.serving() as server:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://me:proxy%40password@127.0.0.1:{server.port}")
        server.looked_up = sites.made_up_names(monkeypatch)
        yield server


@pytest.fixture
def home(scratch, monkeypatch):
    folder = scratch / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "CARGO_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder
