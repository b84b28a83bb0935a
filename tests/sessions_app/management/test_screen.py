"""`oda run` and `oda diff` on a terminal."""

import io
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from sessions_app import sandbox
from sessions_app.actions.conversation import approvals, chats
from sessions_app.management.keyboard import Keyboard
from sessions_app.management.screen import Screen
from sessions_app.models import Approval, Session, Turn
from tests.support import hosted, sites
from tests.support.console import PROMPT, Shell, install
from tests.support.waiting import eventually

WIDER = {"sandbox_permissions": "danger-full-access", "justification": "It lives outside"}


class Person:
    """Sits at a pty, on which a command of this process runs."""

    expect = Shell.expect
    press = Shell.press
    _read = Shell._read

    def __init__(self):
        self.master, self.terminal = os.openpty()
        self.printed, self._read_up_to = b"", 0
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()

    def answer(self, question, typed):
        shown = self.expect(question)
        self.press(f"{typed}\r")
        return shown

    def run(self, prompt, meanwhile):
        """Returns the turn, and what `meanwhile` returned."""

        def act():
            try:
                return meanwhile()
            except BaseException:
                chats.stop(Session.objects.get())
                raise
            finally:
                connection.close()

        with ThreadPoolExecutor() as pool, open(self.terminal, "w", closefd=False) as stream:
            acting = pool.submit(act)
            with suppress(CommandError):
                call_command("run", prompt, stdout=stream, stderr=stream)
        return Turn.objects.get(), acting.result()


@pytest.fixture
def person(in_folder, monkeypatch):
    person = Person()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(Keyboard, "find", lambda: Keyboard(person.terminal))
    yield person
    os.close(person.terminal)
    person.reader.join(30)
    os.close(person.master)


@pytest.fixture
def drawn(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.delenv("NO_COLOR", raising=False)

    def drawn(method, content):
        stream = io.StringIO()
        stream.isatty = lambda: True
        method(Screen(stream), content)
        return stream.getvalue()

    return drawn


def test_a_patch_is_coloured_with_its_control_characters_written_out(drawn, monkeypatch):
    patch = b"diff --git a/a b/a\n--- a/a\n@@ -1 +1 @@\n--- \x1b[2J caf\xe9\r\n+\t[red]a\rb\n"
    assert drawn(Screen.patch, patch).splitlines()[1:] == [
        "\x1b[1m--- a/a\x1b[0m",
        "\x1b[36m@@ -1 +1 @@\x1b[0m",
        "\x1b[31m--- \\x1b[2J caf\\xe9\x1b[0m",
        "\x1b[32m+\t[red]a\\rb\x1b[0m",
    ]
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[3" not in drawn(Screen.patch, patch)


def test_markdown_is_rendered_and_hides_nothing(drawn):
    source = "**Bold** Vec<String> [red]x[/red] :smile: [safe](https://a.test/b) ![](https://a.test/c) "
    source += f"<http://a/%1b[2J> &#x202e; \x1b]0;title\x07\n\n| a |\n|-|\n| {'q' * 100} |"
    printed = drawn(Screen.markdown, source)
    assert "\x1b[1mBold" in printed
    text = " ".join(re.sub(r"\x1b\[[\d;]*m", "", printed).split())
    assert ("\x1b" in text, text.count("q")) == (False, 100)
    for words in ("Vec<String> [red]x[/red] :smile:", "safe (https://a.test/b)", "a.test/c", r"\u202e"):
        assert words in text


def test_an_approval_shows_its_change_and_type_ahead_does_not_answer_it(person, model, scratch):
    model.will_call("write", file_path=str(scratch / "a"), content="first\x1b[2J\n", **WIDER)
    model.will_call("write", file_path=str(scratch / "b"), content="second\n", **WIDER)
    person.press("y\ry\r")

    def answer():
        shown = person.answer("Your answer", "i")
        person.answer("instead", "Write b")
        person.answer("Your answer", "maybe")
        person.answer("Your answer", "y")
        return shown

    turn, shown = person.run("Go", answer)
    assert re.search(r"write outside the workspace.*It lives outside.*\+first\\x1b\[2J", shown, re.DOTALL)
    assert (turn.state, (scratch / "a").exists(), (scratch / "b").exists()) == ("completed", False, True)
    assert "Instead, the user asked: Write b" in model.last_seen
    assert (model.title_requests, turn.session.title_is_provisional) == ([], True)


def test_an_answer_from_the_page_wins_and_the_terminal_moves_on(person, model):
    model.will_call("bash", command="echo one\necho two", **WIDER)

    def answer_on_the_page():
        shown = person.expect("Your answer")
        approvals.answer(Session.objects.get(), Approval.objects.get(), Approval.Answer.REJECT)
        return shown + person.expect("Done")

    turn, shown = person.run("Go", answer_on_the_page)
    assert re.search("│ echo one\n.*│ echo two.*answered elsewhere", shown, re.DOTALL)
    assert (turn.state, turn.steps.get().state) == ("completed", "rejected")


def test_questions_and_a_plan_are_answered_in_the_terminal(person, model):
    colours = {"id": "a", "question": "Which?", "options": [{"label": "Red"}, {"label": "Blue"}]}
    model.will_call("ask_user_question", questions=[colours, {"id": "b", "question": "Why?"}])
    model.will_call("exit_plan_mode", plan="Paint it")
    model.will_call("exit_plan_mode", plan="Paint it twice")

    def answer():
        person.answer("to skip", "2")
        person.answer("to skip", "It is calm")
        person.answer("(?s)Paint it.*Your answer", "c")
        person.answer("should change", "Two coats")
        person.answer("Your answer", "y")

    turn, _ = person.run("/plan Paint", answer)
    assert all(words in model.last_seen for words in ("- Blue", "- It is calm", "Two coats"))
    assert (turn.state, turn.session.is_planning) == ("completed", False)


@pytest.mark.slow
def test_a_host_can_be_allowed_while_its_command_waits(person, model, monkeypatch):
    if not sandbox.in_use().has_own_networks:
        pytest.skip("bubblewrap does not work on this machine")
    model.will_call("bash", command="curl -sSf http://shop.test/")
    with sites.serving() as site:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{site.port}")
        sites.made_up_names(monkeypatch)
        turn, shown = person.run("Go", lambda: person.answer("Your answer", "c"))
    assert re.search("connect to shop.test.*│ curl.*Allow for this chat", shown, re.DOTALL)
    assert turn.steps.get().result == "hello from the site"


@pytest.mark.slow
def test_another_agents_own_answers_are_offered_by_number(person, settings, scratch, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(scratch / "state"))
    settings.ODA_MODEL = f"acp:{hosted.COMMAND}"
    prompt = "do say(ask('1', kind='execute', rawInput={'command': 'rm README.md'}))"
    turn, shown = person.run(prompt, lambda: person.answer("Your answer", "1"))
    assert re.search("let Codex run a command.*│ rm README.md", shown, re.DOTALL)
    assert turn.last_answer() == "allow_once"


def test_a_running_command_shows_its_latest_output(person, model, folder):
    model.will_call("bash", command="echo 3 passed; until [ -e seen ]; do sleep 0.05; done", description="Test")

    def watch():
        person.expect("Shell Test · 3 passed")
        (folder / "seen").touch()

    assert person.run("Go", watch)[0].state == "completed"


@pytest.mark.slow
def test_with_piped_input_it_asks_on_the_terminal_and_ctrl_c_stops_the_turn(model, owner, folder, scratch):
    model.will_call("bash", command="touch allowed", **WIDER)
    model.will_call("bash", command="touch stopped", **WIDER)
    shell = Shell(folder, PATH=install(scratch / "bin"), **model.environment)
    try:
        shell.enter("git show | oda run Go", until="Your answer")
        shell.press("y\r")
        shell.expect("Your answer")
        eventually((folder / "allowed").exists)
        shell.press("\x03")
        assert "The turn was stopped" in shell.expect(PROMPT)
        assert (shell.exit_code(), (folder / "stopped").exists()) == (1, False)
    finally:
        shell.close()
    assert "+# Sample" in model.last_seen
