import pytest

from sessions_app.agents.acp import idle
from tests.support.hosted import pick_scripted_agent


@pytest.fixture
def state(scratch, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(scratch / "state"))
    monkeypatch.setattr(idle, "SAVING_SECONDS", 0)
    return scratch / "state"


@pytest.fixture
def agent(chat, state):
    """A chat in which the agent has been added and picked."""
    return pick_scripted_agent(chat)
