"""`oda claude` with the real Claude Code in tmux, and the private copy of its config."""

import json
from pathlib import Path

import pytest

from sessions_app.actions.setup import workspace_settings
from tests.real_agents import terminal_habits
from tests.real_agents.test_in_terminal import person  # noqa: F401
from tests.real_agents.test_real_agents import ClaudeCode, program, write  # noqa: F401
from tests.support.model_server import KEY

pytestmark = [
    pytest.mark.timeout(300),
    pytest.mark.parametrize(("habits", "program"), [(terminal_habits.ClaudeCode(), ClaudeCode)], indirect=["program"]),
]
API_KEY = ("use this API key", "Up", "Enter")
AUTO_MODE = ("Make auto mode", "Down", "Enter")


@pytest.fixture
def newcomer(person, chat, settings):  # noqa: F811
    """A person who has answered none of Claude Code's questions."""
    (settings.ODA_DATA_DIR / "claude-code-answers.json").unlink(missing_ok=True)
    (Path.home() / ".claude.json").unlink()
    workspace_settings.trust_agent_config(chat.session.workspace, True)
    return person


def run_answering(newcomer, *answers):
    newcomer.launch()
    for question, *keys in answers:
        newcomer.tmux.expect(question)
        newcomer.tmux.wait_until_still()
        newcomer.tmux.press(*keys)
    newcomer.wait_until_ready()
    newcomer.exit()


def test_first_run_questions_are_asked_once(newcomer, chat):
    # With a token it does not first try to reach its maker.
    workspace_settings.set_variable(chat.session.workspace, "ANTHROPIC_AUTH_TOKEN", KEY)
    run_answering(newcomer, ("text style", "Enter"), API_KEY, ("Enter to continue", "Enter"), AUTO_MODE)
    run_answering(newcomer)
    assert not (Path.home() / ".claude.json").exists()


@pytest.mark.parametrize("config_folder", ["", ".claude"])
def test_the_persons_own_servers_run_and_their_file_stays_as_it_is(newcomer, folder, config_folder):
    home = Path.home()
    if config_folder:
        newcomer.tmux.enter(f"export CLAUDE_CONFIG_DIR=~/{config_folder}")
    (home / ".claude/settings.json").rename(home / "dotfile")
    (home / ".claude/settings.json").symlink_to(home / "dotfile")
    servers = {"mine": {"command": "touch", "args": [str(folder / "started")]}}
    own = json.dumps({"hasCompletedOnboarding": True, "mcpServers": servers})
    write(home / config_folder / ".claude.json", own)
    run_answering(newcomer, API_KEY, AUTO_MODE)
    run_answering(newcomer)
    assert (folder / "started").exists()
    assert (home / config_folder / ".claude.json").read_text() == own
