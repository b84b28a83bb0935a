"""`oda claude` and its like, with the real programs in tmux. `make test-agents` runs them."""

import re
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from sessions_app.management import page_server
from sessions_app.models import Approval, Session, Workspace
from sessions_app.sandbox.network import own_services
from tests.real_agents.terminal_habits import ALL, OWN_HOOK_SAYS
from tests.real_agents.test_real_agents import Driver, program  # noqa: F401
from tests.real_agents.tmux import Tmux
from tests.support import console
from tests.support.model_server import Failure, Reply
from tests.support.reviewing import Reviewed

EACH_PROGRAM = [pytest.param(habits(), habits.program, id=habits.__name__) for habits in ALL]
pytestmark = [
    pytest.mark.timeout(900),
    pytest.mark.parametrize(("habits", "program"), EACH_PROGRAM, indirect=["program"]),
]


class Person:
    """Works with one program in a terminal, and with its chat on the page."""

    def __init__(self, habits, tmux, driver):
        self.habits = habits
        self.tmux = tmux
        self.driver = driver
        self._other_chat = driver.chat

    @property
    def chat(self):
        return self._other_chat.opened(Session.objects.exclude(pk=self._other_chat.id).latest("created"))

    def launch(self, arguments=""):
        self.tmux.enter(f"clear; oda {self.habits.name} {arguments} {self.habits.arguments}")

    def wait_until_ready(self):
        self.tmux.expect(self.habits.ready)
        self.tmux.wait_until_still()

    def begin(self, prompt, *calls):
        self.driver.calls = list(calls)
        self.driver.last_seen = ""
        self.tmux.enter(prompt)
        self.tmux.eventually(lambda: self.driver.last_seen)

    def allow_until(self, condition):
        def allow():
            if re.search(self.habits.asks, self.tmux.screen()):
                self.tmux.wait_until_still()
                self.tmux.press("Enter")
                self.tmux.wait_until_still()
            return condition()

        self.tmux.eventually(allow)

    def end_of_turn(self):
        self.tmux.eventually(lambda: not self.chat.turns[-1].running)
        self.tmux.wait_until_still()
        return self.chat.turns[-1]

    def turn(self, prompt, *calls):
        self.begin(prompt, *calls)
        self.allow_until(lambda: not self.chat.turns[-1].running)
        turn = self.end_of_turn()
        assert (turn.state, turn.last_answer()) == ("completed", "Done."), turn.error
        return turn

    def exit(self):
        self.tmux.press("C-u")
        self.tmux.enter(self.habits.exit)
        self.tmux.expect(console.PROMPT.strip())
        return self.tmux.screen()


@pytest.fixture
def person(habits, program, chat, model, folder, scratch, monkeypatch):  # noqa: F811
    habits.set_up(program, Path.home(), monkeypatch)
    path = console.install(scratch / "bin", claude=[shutil.which("claude")])
    with ExitStack() as stack:
        page_server.note(f"http://127.0.0.1:{own_services.private_socket(stack).getsockname()[1]}")
        tmux = stack.enter_context(Tmux(scratch / "tmux", folder, PATH=path))
        yield Person(habits, tmux, Driver(chat, model, program))


def card_of(turn):
    return [file.name for file in turn.change_set.card_files()]


def test_a_chat_from_the_first_start_to_a_turn_over_acp(person, folder):
    tmux, driver, agent = person.tmux, person.driver, person.driver.program
    settings = Path.home() / person.habits.settings
    own_settings = settings.read_bytes()
    person.launch()
    tmux.expect("Do you trust")
    tmux.enter("y")
    person.wait_until_ready()

    command = agent.runs("touch made.txt; touch $HOME/outside; echo $((6 * 7)); exit 3")
    edited = person.turn("apple", agent.creates(folder / "new.txt"), command)
    edit, run = edited.steps.order_by("pk")
    assert [(step.tool, step.state) for step in (edit, run)] == [("edit", "settled"), ("bash", "settled")]
    assert re.search(r"(?s)42.*\[exit code: 3\]", run.result)
    assert card_of(edited) == ["made.txt", "new.txt"]
    assert not (Path.home() / "outside").exists()
    assert OWN_HOOK_SAYS in driver.last_seen

    person.begin("banana", agent.runs("touch begun; sleep 8"))
    person.allow_until((folder / "begun").exists)
    tmux.press(*person.habits.interrupts)
    interrupted = person.end_of_turn()
    assert (interrupted.state, card_of(interrupted)) == ("stopped", ["begun"])

    chat = person.chat
    Reviewed(chat, "new.txt", edited).post("add_comment", side="new", first_line=1, last_line=1, text="Why medlar?")
    Reviewed(chat, "made.txt", edited).post("revert")
    person.turn("cherry")
    assert "Why medlar?" in driver.last_seen
    assert "deleted: made.txt" in driver.last_seen

    for words in ("From the page", "From the page again"):
        chat.start(words)
        if person.habits.can_be_woken:
            tmux.eventually(lambda words=words: words in driver.last_seen)
            assert person.end_of_turn().last_answer() == "Done."
        else:
            person.turn("damson")
            assert words in driver.last_seen

    summary = person.exit()
    assert "To undo: oda rewind" in summary
    assert "hooks" not in summary
    assert settings.read_bytes() == own_settings
    assert not Approval.objects.exists()

    person.launch(person.habits.resumes)
    person.wait_until_ready()
    person.turn("elder")
    assert "apple" in driver.last_seen
    assert person.chat.id == chat.id
    person.exit()

    driver.chat = chat
    assert driver.turn("fig").last_answer().endswith("Done.")
    assert "elder" in driver.last_seen
    assert "starts afresh" not in chat.page()


def test_ctrl_z_a_resize_turns_cut_short_and_a_restore_in_a_worktree(person, folder, model):
    tmux, agent = person.tmux, person.driver.program
    Workspace.objects.update(trusts_agent_config=True)
    person.launch("--worktree")
    person.wait_until_ready()

    tmux.press(*person.habits.suspends)
    tmux.expect("Stopped")
    tmux.enter("clear; fg")
    tmux.resize(90, 30)
    person.wait_until_ready()
    assert 80 <= max(map(len, tmux.screen().splitlines())) <= 90

    person.begin("apple", agent.runs("touch refused.txt"))
    tmux.expect(person.habits.asks)
    tmux.wait_until_still()
    tmux.press("Escape")
    assert person.end_of_turn().state == "stopped"

    def is_of_turn(body):
        return answer(body).text == ["Done."]

    answer = model.otherwise
    gate = model.gate()
    model.otherwise = lambda body: gate() or Reply(["Late"]) if is_of_turn(body) else answer(body)
    person.begin("banana")
    gate.wait()
    tmux.press(*person.habits.interrupts)
    assert person.end_of_turn().state == "stopped"
    gate.open()
    tmux.press("C-u")

    model.otherwise = lambda body: Failure(400, "No quinces") if is_of_turn(body) else answer(body)
    person.begin("cherry")
    assert "No quinces" in person.end_of_turn().error

    model.otherwise = answer
    worktree = person.chat.session.worktree.folder
    created = person.turn("damson", agent.creates(worktree / "new.txt"))
    assert card_of(created) == ["new.txt"]
    assert not (folder / "new.txt").exists()

    person.chat.rewind(created, restore=["new.txt"])
    person.turn("elder")
    assert not (worktree / "new.txt").exists()
    assert "deleted: new.txt" in person.driver.last_seen
    assert "oda apply" in person.exit()


def test_one_prompt_without_a_terminal_is_a_turn_and_the_program_exits(person, folder):
    Workspace.objects.update(trusts_agent_config=True)

    person.tmux.enter(
        f"clear; oda {person.habits.name} {person.habits.once} {person.habits.arguments} </dev/null | cat"
    )

    person.tmux.expect(r"(?s)Done\..*No files changed")
    [turn] = person.chat.turns
    assert (turn.state, turn.last_answer()) == ("completed", "Done.")
