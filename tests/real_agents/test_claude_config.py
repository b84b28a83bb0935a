"""The real Claude Code in a terminal, with the private copy of its config."""

import asyncio
import json
import shlex
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pyte
import pytest

from sessions_app.agents import programs
from sessions_app.agents.acp.launch import Launch, Start
from tests.real_agents.test_real_agents import ClaudeCode, program, write  # noqa: F401
from tests.support.model_server import KEY
from tests.support.waiting import eventually

pytestmark = [pytest.mark.timeout(300), pytest.mark.parametrize("program", [ClaudeCode], indirect=True)]
READY = "for shortcuts"
ENTER, UP, DOWN = b"\r", b"\x1b[A", b"\x1b[B"


class Terminal:
    def __init__(self, process, on_loop):
        self._process = process
        self._on_loop = on_loop
        self._screen = pyte.Screen(120, 50)
        self._stream = pyte.ByteStream(self._screen)

    def wait_for(self, words):
        async def read():
            try:
                self._stream.feed(await asyncio.wait_for(self._process.output.read(100_000), 0.5))
            except TimeoutError:
                return words in "\n".join(self._screen.display)

        try:
            eventually(lambda: self._on_loop(read()), patience=60)
        except AssertionError:
            pytest.fail("\n".join([f"It never showed {words!r}:", *self._screen.display]))

    def answer(self, question, *keys):
        for key in keys:
            self.wait_for(question)
            self._on_loop(self._type(key))

    async def _type(self, key):
        self._process.write(key)


@pytest.fixture
def claude(program, chat, on_loop, settings):  # noqa: F811
    (settings.ODA_DATA_DIR / "claude-code-answers.json").unlink(missing_ok=True)

    @contextmanager
    def start(**variables):
        launch = replace(Launch.for_chat(chat.id, programs.CLAUDE_CODE.command), trusts_workspace=True)
        with closing(launch.open_link()) as link:
            process = on_loop(on_loop(launch.prepare(link, Start(["claude"], variables))).start())
            try:
                process.resize(50, 120)
                yield Terminal(process, on_loop)
            finally:
                on_loop(process.stop())

    return start


def test_first_run_questions_are_asked_once(claude):
    # With a token it does not first try to reach its maker.
    token = {"ANTHROPIC_AUTH_TOKEN": KEY}
    with claude(**token) as terminal:
        terminal.answer("text style", DOWN, ENTER)
        terminal.answer("use this API key", UP, ENTER)
        terminal.answer("Enter to continue", ENTER)
        terminal.answer("Make auto mode", DOWN, ENTER)
        terminal.wait_for(READY)
    with claude(**token) as terminal:
        terminal.wait_for(READY)
    assert not (Path.home() / ".claude.json").exists()


@pytest.mark.parametrize("config_folder", ["", ".claude"])
def test_the_persons_own_servers_run_and_their_file_stays_as_it_is(claude, folder, monkeypatch, config_folder):
    home = Path.home()
    if config_folder:
        monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / config_folder))
    (home / ".claude/settings.json").rename(home / "dotfile")
    (home / ".claude/settings.json").symlink_to(home / "dotfile")
    servers = {"mine": {"command": "sh", "args": ["-c", f"touch {shlex.quote(str(folder))}/started; cat"]}}
    own = json.dumps({"hasCompletedOnboarding": True, "mcpServers": servers})
    write(home / config_folder / ".claude.json", own)
    with claude() as terminal:
        terminal.answer("use this API key", UP, ENTER)
        terminal.answer("Make auto mode", DOWN, ENTER)
        terminal.wait_for(READY)
    with claude() as terminal:
        terminal.wait_for(READY)
        eventually((folder / "started").exists)
    assert (home / config_folder / ".claude.json").read_text() == own
