"""How a turn or a terminal reaches a worker: as a Procrastinate job. Only a team server imports this."""

from datetime import timedelta

from django.utils import timezone
from procrastinate.contrib.django import app
from procrastinate.contrib.django.models import ProcrastinateWorker

SILENT_FOR = timedelta(seconds=30)
# Jobs that an earlier release left in the queue have this name too.
TASK = "run_turn"
TERMINAL_TASK = "run_terminal"


def enqueue(turn_id: int) -> None:
    app.configure_task(TASK).defer(turn_id=turn_id)


def enqueue_terminal(terminal_id: int) -> None:
    app.configure_task(TERMINAL_TASK).defer(terminal_id=terminal_id)


def live_workers() -> int:
    return ProcrastinateWorker.objects.filter(last_heartbeat__gt=timezone.now() - SILENT_FOR).count()
