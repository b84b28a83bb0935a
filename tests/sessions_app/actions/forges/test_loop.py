import pytest

from tests.support.forges.github import ScriptedGitHub
from tests.support.forges.gitlab import ScriptedGitLab
from tests.support.forges.using import play_the_loop


@pytest.mark.slow
@pytest.mark.parametrize("scripted", [ScriptedGitHub, ScriptedGitLab])
def test_an_issue_becomes_a_merged_pull_request(scripted, chat, folder, model):
    with scripted(folder) as forge:
        play_the_loop(chat, forge, folder, model)
