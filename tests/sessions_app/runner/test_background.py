"""Helpers, jobs and reminders."""

from django.utils import timezone

from sessions_app.models import Job, Reminder, Session, Turn
from sessions_app.runner import housekeeping
from tests.support.model_server import Call, Reply
from tests.support.waiting import eventually

TASK = {"description": "Help", "prompt": "Do the helping"}


def make_reminders_due():
    Reminder.objects.update(due=timezone.now())
    housekeeping.sweep()


def test_a_helpers_edits_land_on_the_parents_card_and_can_be_restored(chat, model, folder):
    model.will_call("subagent", **TASK)
    model.will_call("write", file_path="helped.txt", content="x\n")
    model.will_say("I wrote it.")
    turn = chat.send("Delegate")
    step = turn.steps.get()
    assert step.result == "I wrote it."
    assert "helped.txt" in chat.step_body(step)
    assert [file.name for file in turn.change_set.card_files()] == ["helped.txt"]
    assert step.helper.turns.get().change_set is None
    chat.rewind(turn, restore=["helped.txt"])
    assert not (folder / "helped.txt").exists()


def test_a_helper_inherits_the_mode_and_cannot_ask(chat, model, folder):
    chat.set_mode("read-only")
    model.will_call("subagent", **TASK)
    model.will_call("write", file_path="a", content="", sandbox_permissions="workspace-write", justification="j")
    helper = chat.send("Delegate").steps.get().helper
    assert "no approval service is composed" in helper.turns.get().steps.get().result
    assert not (folder / "a").exists()


def test_helpers_nest_three_deep(chat, model):
    for _ in range(4):
        model.will_call("subagent", **TASK)
    chat.send("Delegate")
    assert sorted(Session.objects.values_list("depth", flat=True)) == [0, 1, 2, 3]


def test_stop_ends_a_helper_too(chat, model):
    model.will_call("subagent", **TASK)
    gate = model.will_hang()
    chat.start("Delegate")
    gate.wait()
    chat.stop()
    assert set(Turn.objects.values_list("state", flat=True)) == {"stopped"}


def test_a_helper_chat_cannot_be_branched(chat, model):
    model.will_call("subagent", **TASK)
    helper = chat.send("Delegate").steps.get().helper
    response = chat.client.post(f"/chats/{helper.pk}/v/1/entries/1/rewind/")
    assert response.text == "The new version could not be created: subagent Sessions cannot be branched"


def test_a_background_helpers_late_write_joins_the_card_of_the_turn_that_started_it(chat, model):
    gate = model.gate()

    def reply(body):
        if body["messages"][-1]["content"] != TASK["prompt"]:
            return Reply(["Done."])
        return Reply([gate], [Call("write", {"file_path": "late.txt", "content": "x\n"})])

    model.otherwise = reply
    chat.call("subagent", **TASK, run_in_background=True)
    gate.open()
    eventually(Job.objects.filter(state="finished").exists)
    assert "late.txt" in chat.page()
    chat.send("Any news?")
    assert "(Help) is finished" in model.last_seen


def test_a_reminder_starts_a_turn_that_is_not_a_prompt(chat, model):
    chat.call("remind", after_seconds=3600, message="Check the oven")
    assert "Check the oven" in chat.get("activity", 1)
    make_reminders_due()
    assert chat.wait().kind == "reminder"
    assert "Check the oven" in model.requests[-1]["messages"][-1]["content"]
    assert "Check the oven" not in chat.get("prompts", 1)
    assert not Reminder.objects.exists()


def test_a_reminder_waits_for_a_running_turn(chat, model):
    chat.call("remind", after_seconds=3600, message="Check the oven")
    gate = model.will_hang()
    chat.start("Busy")
    make_reminders_due()
    gate.open()
    assert chat.wait().kind == "prompt"
    housekeeping.sweep()
    assert chat.wait().kind == "reminder"


def test_a_cut_stops_jobs_helpers_and_reminders_for_good(chat, model):
    model.otherwise = lambda body: Reply([model.gate()] if TASK["prompt"] == body["messages"][-1]["content"] else ["."])
    model.will_call_all(
        ("remind", {"after_seconds": 3600, "message": "Later"}),
        ("bash", {"command": "sleep 60", "description": "Wait", "run_in_background": True}),
        ("subagent", TASK | {"run_in_background": True}),
    )
    turn = chat.send("Start things")
    assert Job.objects.filter(state="running").count() == 2
    chat.rewind(turn)
    eventually(lambda: Job.objects.filter(state="stopped").count() == 2)
    assert not Turn.objects.filter(state="running").exists()
    chat.post("switch", 1)
    assert not Reminder.objects.exists()
