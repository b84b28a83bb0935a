from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from review_app.errors import Refusal
from sessions_app.actions.conversation import export
from sessions_app.actions.new_chats import model_key, usual_model, workspace_at
from sessions_app.actions.schedules import ending, starting, tasks
from sessions_app.agents import choices
from sessions_app.management.base import WrongCall, find_user
from sessions_app.management.turn_command import TurnCommand
from sessions_app.models import Account, Mode, Turn, Worktree
from sessions_app.models.schedule import ScheduledTask, SeenZone
from sessions_app.runner import housekeeping

NO_TASKS = 'There are no scheduled tasks. Add one with: oda schedule add "0 7 * * 1-5" PROMPT'


class Command(TurnCommand):
    def handle(self, *args: Any, action: str, **options: Any) -> None:
        user = find_user(options["user"])
        try:
            if action == "add":
                self._added(_add(user, options))
            elif action == "list":
                self._list(user)
            elif action == "run":
                self._run(_find_task(user, options["id"]))
            else:
                self._remove(_find_task(user, options["id"]))
        except Refusal as refusal:
            raise WrongCall(str(refusal)) from refusal

    def _added(self, task: ScheduledTask) -> None:
        lines = [*_describe(task), "It starts only while `oda serve` or `oda worker` is running."]
        self.answer({"id": str(task.pk), "next": _next_times(task)}, lines)

    def _list(self, user: User) -> None:
        listed = list(user.scheduled_tasks.order_by("pk"))
        lines = [line for task in listed for line in _describe(task)]
        self.answer({"tasks": [_as_json(task) for task in listed]}, lines or [NO_TASKS])

    def _run(self, task: ScheduledTask) -> None:
        # With no server running, nobody else has ended the last run.
        housekeeping.close_lapsed()
        _end_runs_of(task)
        opened = starting.run_now(task, in_terminal=True)
        self.run_turns([opened])
        outcome = export.turn_as_json(Turn.objects.get(pk=opened.pk))
        _end_runs_of(task)
        self.report(opened, outcome, Worktree.objects.filter(chats=opened.session_id).first())

    def _remove(self, task: ScheduledTask) -> None:
        tasks.remove(task)
        self.answer({"id": str(task.pk)}, [f"Removed task {task.pk}. The chats of its runs stay."])


def _describe(task: ScheduledTask) -> list[str]:
    place = "a new worktree of " if task.in_worktree else ""
    times = f"Paused. {task.paused_because}".rstrip()
    if not task.is_paused:
        times = "Next: " + ", ".join(f"{time:%a %Y-%m-%d %H:%M}" for time in task.upcoming())
    return [
        f"{task.pk}  {task}",
        f"    {task.when} ({task.cron_line}), {task.zone}",
        f"    In {place}{task.workspace_path}, under {Mode(task.mode).label}",
        f"    {times}",
    ]


@transaction.atomic
def _add(user: User, options: dict[str, Any]) -> ScheduledTask:
    account = Account.of(user)
    task = ScheduledTask(
        owner=user,
        workspace_path=workspace_at(account, options["workspace"]).path,
        prompt=options["prompt"],
        cron_line=options["cron"],
        zone=options["zone"],
        mode=options["mode"],
        in_worktree=not options["no_worktree"],
    )
    if options["zone"] is None:
        task.zone = SeenZone.or_machines(user)
    if options["model"]:
        task.model_key = model_key(options["model"])
    elif choices.pick(usual_model(account), choices.available()):
        task.model_key = usual_model(account)
    tasks.save(task)
    return task


def _find_task(user: User, task_id: str) -> ScheduledTask:
    for task in user.scheduled_tasks.all():
        if str(task.pk) == task_id:
            return task
    raise WrongCall(f'There is no scheduled task "{task_id}". `oda schedule list` shows their ids.')


def _end_runs_of(task: ScheduledTask) -> None:
    for run in ending.ready():
        if run.task_id == task.pk:
            ending.end(run)


def _next_times(task: ScheduledTask) -> list[str]:
    if task.is_paused:
        return []
    return [time.isoformat() for time in task.upcoming()]


def _as_json(task: ScheduledTask) -> dict[str, Any]:
    return {
        "id": str(task.pk),
        "cron": task.cron_line,
        "zone": task.zone,
        "prompt": task.prompt,
        "workspace": task.workspace_path,
        "mode": task.mode,
        "worktree": task.in_worktree,
        "paused": task.is_paused,
        "next": _next_times(task),
    }
