import io
import json
from dataclasses import dataclass

import httpx2
import pytest
from django.core.management import CommandError, call_command

from sessions_app import http_client


@dataclass
class Done:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


@pytest.fixture
def in_folder(model, owner, folder, monkeypatch):
    """Lets commands run in this process. Each has an event loop of its own, which no connection may outlive."""
    from sessions_app.agents.llm.providers import endpoint_for

    monkeypatch.chdir(folder)
    monkeypatch.setattr(http_client, "CONNECTIONS", httpx2.Limits(max_keepalive_connections=0))
    endpoint_for.cache_clear()
    yield
    endpoint_for.cache_clear()


@pytest.fixture
def command(in_folder):
    """Runs a command with its output in a pipe."""

    def command(*words):
        stdout, stderr, code = io.StringIO(), io.StringIO(), 0
        try:
            call_command(*map(str, words), stdout=stdout, stderr=stderr)
        except CommandError as error:
            code = error.returncode
            stderr.write(str(error))
        return Done(code, stdout.getvalue(), stderr.getvalue())

    return command
