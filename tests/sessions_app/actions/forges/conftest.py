import pytest

from tests.support.forges.github import ScriptedGitHub
from tests.support.forges.using import connect, open_pull_request


@pytest.fixture
def forge(chat, folder, scratch, monkeypatch):
    """A scripted GitHub that holds the folder's repository, and to which the owner is connected."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(scratch / "gitconfig"))
    with ScriptedGitHub(folder) as github:
        connect(chat, github, folder)
        yield github


@pytest.fixture
def pull(chat, folder, forge):
    """The open pull request of the branch `total`, which adds cart.py."""
    return open_pull_request(chat, folder)
