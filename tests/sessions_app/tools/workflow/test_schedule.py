import json

from django.urls import reverse

from sessions_app.actions.schedules import tasks
from sessions_app.pages import inbox


def test_a_task_is_made_only_once_the_person_allows_it_and_in_their_time_zone(chat, model, owner):
    assert "has a bad hour" in chat.call("schedule", cron="0 24 * * *", prompt="Update").result

    chat.set_mode("danger-full-access")
    model.will_call("schedule", cron="0 7 * * 1-5", prompt="Not this")
    model.will_call("schedule", cron="0 7 * * 1-5", prompt="Update the dependencies")
    chat.start("Every weekday at 7, update the dependencies")
    chat.answer("reject")
    assert chat.approval().question == "run this on a schedule, each time in a new worktree, under Workspace Write"
    assert [item.label for item in inbox.items(owner.pk)] == ["Waits for your answer"]
    assert 'data-cron="0 7 * * 1-5"' in chat.page()
    shown = chat.client.post(reverse("task_times"), {"cron": "0 7 * * 1-5", "browser_zone": "Asia/Tokyo"}).text
    assert shown.count(", 07:00") == 3
    chat.answer("allow")
    chat.wait()

    task = owner.scheduled_tasks.get()
    assert (task.prompt, task.zone, task.mode) == ("Update the dependencies", "Asia/Tokyo", "workspace-write")
    assert not inbox.items(owner.pk)
    tasks.pause(task)
    assert '<span class="state">paused</span>' in chat.page()
    tasks.remove(task)
    assert '<span class="state">deleted</span>' in chat.page()
    [definition] = [tool for tool in model.requests[-1]["tools"] if tool["function"]["name"] == "schedule"]
    assert len(json.dumps(definition)) < 600
