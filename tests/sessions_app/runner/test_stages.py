"""A turn always closes, whatever its stages do."""

from dataclasses import replace

import pytest
from django.utils import timezone

from review_app import recording
from review_app.errors import Refusal
from sessions_app.actions.setup import grants
from sessions_app.runner import turns
from sessions_app.runner.stage import Stage
from sessions_app.runner.stages import catalog
from tests.support.restoring import lose_the_runner
from tests.support.waiting import eventually


@pytest.fixture
def add_stage(monkeypatch):
    """Puts a stage with these hooks before Oda's own."""
    usual = catalog.for_turn

    def add(**hooks):
        stage = type("Added", (Stage,), hooks)
        monkeypatch.setattr(catalog, "for_turn", lambda turn, *shared: [stage(turn), *usual(turn, *shared)])

    return add


def fail(*arguments, **options):
    raise RuntimeError("broken")


@pytest.mark.parametrize("hook", ["before_close", "after_turn"])
def test_a_stage_that_fails_at_the_end_costs_neither_the_card_nor_the_other_stages(chat, add_stage, hook, caplog):
    add_stage(**{hook: fail})
    turn = chat.write("a.txt", "new\n")
    assert (turn.state, turn.change_set.total_files) == ("completed", 1)
    eventually(lambda: chat.session.indexed_seq == chat.session.last_seq)
    assert "RuntimeError: broken" in caplog.text


def test_a_stage_that_fails_at_the_start_fails_the_turn(chat, model, add_stage):
    add_stage(before_turn=fail)
    turn = chat.send("Go")
    assert (turn.state, model.requests) == ("failed", [])
    assert "RuntimeError" in turn.error


def test_a_stage_can_refuse_a_tool_and_change_its_result(chat, folder, add_stage):
    async def before_tool(stage, step, tool):
        if not tool.read_only:
            raise Refusal("not today")

    async def after_tool(stage, step, result):
        return replace(result, text=result.text.upper())

    add_stage(before_tool=before_tool, after_tool=after_tool)
    assert chat.call("write", file_path="a.txt", content="").result == "ERROR: NOT TODAY"
    assert not (folder / "a.txt").exists()
    assert "# SAMPLE" in chat.call("read", file_path="README.md").result


def test_a_turn_closes_although_its_card_cannot_be_made(chat, monkeypatch):
    monkeypatch.setattr(recording, "finish", fail)
    turn = chat.write("a.txt", "new\n")
    assert turn.state == "completed"
    assert "Files may have changed" in chat.page()


def test_a_turn_closes_although_the_next_cannot_start(chat, model, monkeypatch):
    gate = model.will_hang()
    chat.start("First")
    gate.wait()
    chat.start("Second")
    monkeypatch.setattr(turns, "open_turn", fail)
    gate.open()
    assert chat.wait().state == "completed"
    assert chat.session.queue_paused
    assert [message.text for message in turns.waiting_messages(chat.session)] == ["Second"]


@pytest.mark.parametrize(("ending", "state"), [("its place comes", "failed"), ("stop", "stopped")])
def test_a_waiting_turn_closes_when_its_folder_was_taken_back(chat, make_chat, owner, model, settings, ending, state):
    settings.ODA_TURNS_AT_ONCE = 1
    gate = model.will_hang()
    make_chat(owner, None).start("Hold")
    gate.wait()
    chat.start("Go")
    grants.take_back(chat.session.workspace)

    chat.post("stop") if ending == "stop" else gate.open()

    turn = chat.wait()
    assert (turn.state, "taken away" in turn.error) == (state, state == "failed")
    assert turn.change_set.finished <= timezone.now()
    chat.post("delete")


def test_an_abandoned_turn_keeps_its_card_when_its_folder_was_taken_back(chat, model, folder):
    model.will_call("write", file_path="a.txt", content="new\n")
    gate = model.will_hang()
    chat.start("Go")
    gate.wait()
    turn = lose_the_runner(chat, meanwhile=lambda: grants.take_back(chat.session.workspace))
    assert turn.state == "failed"
    assert [(file.name, file.status) for file in turn.change_set.files.all()] == [("a.txt", "created")]
