import os

import pytest

from sessions_app import sandbox
from sessions_app.models import Account, Workspace
from sessions_app.sandbox.policy import access_for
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
    if request.param == "landlock":
        request.getfixturevalue("broken_bubblewrap")
    if sandbox.describe() != request.param:
        cannot_run(f"{request.param} does not work on this machine")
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
