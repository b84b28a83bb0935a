"""The list of scheduled tasks, each one's page, and the Inbox."""

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from review_app.errors import Refusal
from sessions_app.actions.schedules import starting, tasks
from sessions_app.agents import choices
from sessions_app.models.schedule import ScheduledTask
from sessions_app.pages import inbox
from sessions_app.views.access import user_of
from sessions_app.views.pages import page
from sessions_app.views.responses import done, go_to

RUNS_A_PAGE = 30


def task_for(request: HttpRequest, task_id: int) -> ScheduledTask:
    return get_object_or_404(user_of(request).scheduled_tasks, pk=task_id)


@require_GET
def listed(request: HttpRequest) -> HttpResponse:
    return page(request, "schedules/list.html", {"tasks": user_of(request).scheduled_tasks.order_by("pk")})


@require_GET
def detail(request: HttpRequest, task_id: int) -> HttpResponse:
    task = task_for(request, task_id)
    context: dict[str, Any] = {
        "task": task,
        "model": choices.pick(task.model_key, choices.available()),
        "runs": Paginator(task.runs.order_by("-pk"), RUNS_A_PAGE).get_page(request.GET.get("page")),
    }
    try:
        context["times"] = [] if task.is_paused else task.upcoming()
    except Refusal as refusal:
        context["problem"] = refusal
    return page(request, "schedules/task.html", context)


@require_POST
def run_now(request: HttpRequest, task_id: int) -> HttpResponse:
    starting.run_now(task_for(request, task_id))
    return done()


@require_POST
def pause(request: HttpRequest, task_id: int) -> HttpResponse:
    tasks.pause(task_for(request, task_id))
    return done()


@require_POST
def resume(request: HttpRequest, task_id: int) -> HttpResponse:
    tasks.resume(task_for(request, task_id))
    return done()


@require_POST
def delete(request: HttpRequest, task_id: int) -> HttpResponse:
    tasks.remove(task_for(request, task_id))
    return go_to(request, reverse("scheduled_tasks"))


@require_GET
def show_inbox(request: HttpRequest) -> HttpResponse:
    return page(request, "schedules/inbox.html", {"items": inbox.items(user_of(request).pk)})


@require_POST
def dismiss(request: HttpRequest, run_id: int) -> HttpResponse:
    tasks.dismiss(get_object_or_404(user_of(request).scheduled_runs, pk=run_id))
    return done()
