"""A quiet run is archived unseen, so only one that truly did nothing may count as quiet."""

import json
from datetime import timedelta

import pytest
from django.urls import reverse

from sessions_app.actions import chores
from sessions_app.actions.conversation import chats
from sessions_app.actions.setup import workspace_settings
from sessions_app.models import Session, Share
from tests.support.git import commit_all, git
from tests.support.hosted import pick_scripted_agent

GIT = "git -c user.name=A -c user.email=a@b"


def command(line):
    return ("bash", {"command": line, "description": "Work"})


def in_the_folder(tasks):
    task = tasks.add()
    type(task).objects.update(in_worktree=False)
    return task


def test_a_run_that_deleted_my_env_file_is_not_quiet(tasks, model, folder):
    (folder / ".gitignore").write_text(".env\n")
    commit_all(folder)
    (folder / ".env").write_text("ONLY=copy\n")
    model.will_call_all(command("git clean -fdXq"))
    run = tasks.run_when_due(in_the_folder(tasks))
    assert not (folder / ".env").exists()
    assert (run.state, run.chat.archived) == ("changed", False)


def test_a_run_that_committed_in_my_folder_is_not_quiet(tasks, model, folder):
    (folder / "README.md").write_text("My unfinished work\n")
    model.will_call_all(command(f"{GIT} commit -qam Nightly"))
    run = tasks.run_when_due(in_the_folder(tasks))
    assert "Nightly" in git(folder, "log", "-1")
    assert run.state == "changed"


def test_a_run_that_committed_on_a_side_branch_is_not_quiet(tasks, model, folder):
    line = f"git switch -qc bump && echo 2 > v.txt && git add v.txt && {GIT} commit -qm Bump && git switch -q -"
    model.will_call_all(command(line))
    run = tasks.run_when_due(tasks.add())
    assert "Bump" in git(folder, "log", "-1", "bump")
    assert run.state == "changed"


def test_a_run_that_i_steered_is_left_alone(tasks, model):
    task = in_the_folder(tasks)
    gate = model.gate()
    model.will_say(gate, "Looking.")
    tasks.post("run_task", task)
    gate.wait()
    chat = task.runs.get().chat
    tasks.client.post(reverse("send", args=[chat.pk, 1]), {"text": "Explain the licence too", "steer": "1"})
    gate.open()
    tasks.settle()
    assert chat.turns.count() == 1
    assert "Explain the licence" in json.dumps(model.requests[-1])
    chat.refresh_from_db()
    assert not chat.archived


def test_a_quiet_run_that_i_shared_is_not_deleted(tasks, outsider, on_loop):
    run = tasks.run_when_due(in_the_folder(tasks))

    Share.objects.create(chat=run.chat, person=outsider)
    run.chat.verdicts.create(reviewer=outsider, approves=False, note="This finding matters", version_number=1)
    chats.rename(run.chat, "Keep: the licence finding")
    month = timedelta(days=31)
    run.chat.refresh_from_db()
    Session.objects.filter(pk=run.chat_id).update(updated=run.chat.updated - month)
    type(run).objects.update(ended=run.ended - month)
    on_loop(chores.prune())
    assert Session.objects.filter(pk=run.chat_id).exists()


def test_a_note_that_was_there_already_is_no_change(tasks, model, owner, folder):
    owner.memories.create(workspace_path=str(folder), text="Use -n 2")
    model.will_call("remember", text="Use -n 2")
    run = tasks.run_when_due(in_the_folder(tasks))
    assert "changed your notes" not in run.summary


def test_another_agents_run_that_needed_approval_is_not_quiet(tasks, chat, scratch, monkeypatch):

    monkeypatch.setenv("CODEX_HOME", str(scratch / "state"))
    key = pick_scripted_agent(chat).session.model_key
    task = tasks.add(model=key, prompt="do say(ask('1', kind='execute', rawInput={'command': 'npm update'}))")
    run = tasks.run_when_due(task)
    assert "nobody was there" in run.chat.turns.get().steps.get().result
    assert (run.state, run.chat.archived) == ("blocked", False)


@pytest.mark.slow
def test_clearing_one_quiet_run_does_not_alarm_another(tasks, model):
    quick, slow = tasks.add(), tasks.add()
    tasks.post("run_task", quick)
    tasks.wait_for_turns()
    model.will_call_all(command("true"))
    gate = model.gate()
    model.will_say(gate, "Nothing to do.")
    tasks.post("run_task", slow)
    gate.wait()
    tasks.tend()
    assert quick.runs.get().state == "quiet"
    gate.open()
    tasks.settle()
    run = slow.runs.get()
    notes = [entry.text for entry in run.chat.entries.filter(type="note", shown=True)]
    assert (run.state, run.summary) == ("quiet", "Nothing to do."), notes


@pytest.mark.slow
def test_an_idle_run_is_quiet_whatever_its_set_up_wrote(tasks, chat, folder):
    (folder / ".gitignore").write_text("dist/\n")
    workspace_settings.set_setup_command(chat.session.workspace, "echo more >> README.md; mkdir dist; touch dist/a")
    assert tasks.run_when_due(tasks.add()).state == "quiet"
