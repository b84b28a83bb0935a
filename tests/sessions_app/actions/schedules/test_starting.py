import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.urls import reverse
from django.utils import timezone

from review_app.storage import checkouts
from sessions_app.actions.schedules import starting
from sessions_app.actions.setup import moving
from sessions_app.models import Account, Session
from sessions_app.models.schedule import ScheduledTask
from tests.support.model_server import Failure


def start_in_own_connection(task):
    try:
        starting.start_due(task)
    finally:
        connection.close()


@pytest.mark.slow
def test_missed_times_become_one_run_however_many_servers_see_them_and_runs_never_overlap(tasks, model):
    task = tasks.add()
    tasks.tend()
    assert not task.runs.exists()

    gate = model.will_hang()
    tasks.make_due(task, ago=timedelta(days=9))
    *seen_by_servers, seen_by_a_slow_one = (starting.due()[0] for _ in range(4))
    with ThreadPoolExecutor(3) as servers:
        list(servers.map(start_in_own_connection, seen_by_servers))
    gate.wait()
    task.refresh_from_db()
    assert task.next_run > timezone.now()
    assert "runs never overlap" in tasks.post("run_task", task).text

    tasks.make_due(task)
    tasks.tend()
    assert task.runs.count() == 1
    gate.open()
    tasks.wait_for_turns()
    tasks.tend()
    tasks.settle()
    starting.start_due(seen_by_a_slow_one)
    assert [run.state for run in task.runs.all()] == ["quiet", "quiet"]


def test_three_failures_in_a_row_pause_the_task_until_it_is_resumed(tasks, model, owner):
    task = tasks.add()
    model.will(Failure(401, "Bad key"))
    assert tasks.run_when_due(task).chat.worktree.root.is_dir()

    Account.objects.filter(user=owner).update(max_tokens_a_day=0)
    refused = tasks.run_when_due(task)
    assert (refused.state, refused.chat, task.is_paused) == ("failed", None, False)
    assert "tokens for today" in refused.summary

    # A run whose process died as it started counts too.
    task.runs.create(owner=owner, check_at=timezone.now())
    tasks.tend()
    task.refresh_from_db()
    assert (task.is_paused, task.paused_because) == (True, "Three runs in a row failed.")
    assert tasks.inbox().count(">Failed<") == 3
    assert "The task is paused" in tasks.inbox()

    tasks.post("resume_task", task)
    task.refresh_from_db()
    assert (task.failures, task.is_paused, task.is_due) == (0, False, False)


def test_a_due_task_waits_for_its_folder_and_a_turn_and_stops_with_its_account(tasks, owner, folder, monkeypatch):
    task = tasks.add()
    tasks.make_due(task)
    monkeypatch.setattr(checkouts, "PATIENCE_SECONDS", 0)
    with checkouts.held(folder, "a restore"):
        on_another_thread = ThreadPoolExecutor(1).submit(start_in_own_connection, starting.due()[0])
        on_another_thread.result()
    Account.objects.filter(user=owner).update(max_running_turns=0)
    tasks.tend()
    assert "A run is due" in tasks.client.get(task.get_absolute_url()).text

    owner.is_active = False
    owner.save()
    tasks.tend()
    task.refresh_from_db()
    assert (task.is_paused, task.runs.count()) == (True, 0)


@pytest.mark.slow
def test_a_task_pauses_when_its_folder_is_gone_and_follows_it_to_its_new_place(tasks, chat, folder, scratch):
    task = tasks.add()
    shutil.move(folder, scratch / "moved")
    run = tasks.run_when_due(task)
    assert (run.state, task.is_paused) == ("failed", True)
    assert "The folder is missing" in tasks.inbox()
    assert tasks.post("resume_task", task).status_code == 422

    moving.point_at(chat.session.workspace, str(scratch / "moved"))
    assert tasks.post("resume_task", task).status_code == 204
    assert tasks.run_when_due(task).state == "quiet"

    # The chats of quiet runs do not stand in the way.
    chat.client.post(reverse("remove_workspace", args=[chat.session.workspace_id]), {"confirmed": ""})
    task.refresh_from_db()
    assert (task.is_paused, Session.objects.count()) == (True, 0)


def test_a_task_whose_model_is_gone_does_not_go_to_another(tasks, model):
    task = tasks.add()
    ScheduledTask.objects.update(model_key="404")
    assert "model is no longer set up" in tasks.run_when_due(task).summary
    assert not model.requests


def test_the_form_refuses_what_cannot_run_and_an_edit_leaves_a_task_paused(tasks, scratch):
    refused = {
        "needs the sandbox": {"mode": "danger-full-access"},
        "not among your workspaces": {"workspace": str(scratch)},
        "bad hour": {"repeat": "cron", "cron": "0 25 * * *"},
        "time of day is missing": {"time": ""},
        "no time zone": {"zone": "Berlin"},
        "prompt is empty": {"prompt": " "},
        "over 20,000 characters": {"prompt": "x" * 20_001},
        "no longer set up": {"model": "\0"},
    }
    for cause, fields in refused.items():
        assert cause in tasks.submit(**fields).text
    assert not ScheduledTask.objects.exists()

    task = tasks.add()
    tasks.post("pause_task", task)
    tasks.submit(task, prompt="<i>Tidy</i>\0", repeat="weekly", day="5", time="18:30")
    task.refresh_from_db()
    assert (task.cron_line, task.is_paused) == ("30 18 * * 5", True)
    for address in (task.get_absolute_url(), reverse("edit_task", args=[task.pk]), reverse("scheduled_tasks")):
        page = tasks.client.get(address).text
        assert "&lt;i&gt;Tidy" in page
        assert "<i>" not in page
