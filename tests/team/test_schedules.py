import json

from tests.support.waiting import eventually


def test_a_scheduled_task_runs_once_although_four_processes_see_it_fall_due(team, model, folder):
    def runs():
        return team.query("SELECT state FROM sessions_app_scheduledrun WHERE task_id = %s", task_id)

    added = team.oda("schedule", "add", "@yearly", "Tidy up", "--workspace", str(folder), "--json")
    task_id = int(json.loads(added.stdout)["id"])
    model.will_call("write", file_path="new.txt", content="new\n")
    team.query("UPDATE sessions_app_scheduledtask SET next_run = now() WHERE id = %s RETURNING id", task_id)
    eventually(lambda: ("changed",) in runs(), patience=120, every=0.2)
    assert runs() == [("changed",)]
    assert len(model.requests) == 2
    assert not (folder / "new.txt").exists()
