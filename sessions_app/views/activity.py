"""The Activity tab: the checklist, and what goes on in the background."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST

from sessions_app.actions.conversation import activity as activity_actions
from sessions_app.models import Job, Reminder, Turn
from sessions_app.models.payloads import Checklist
from sessions_app.pages import outcomes
from sessions_app.runner import jobs
from sessions_app.views.access import chat_for, open_to_reviewers, version_for, viewer_of
from sessions_app.views.responses import done
from sessions_app.views.review.tabs import tab

LISTED = 20
CHECKLIST_WINDOW = 7


@open_to_reviewers
@require_GET
@tab
def activity(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    chat = version.session
    last_turn = version.path_turns().last()
    checklist = Checklist(last_turn.todos if last_turn else [])
    latest_jobs = list(chat.jobs.order_by("-pk")[:LISTED])
    # The seven that show are those around the step in progress.
    first = max(0, min(checklist.done - 2, len(checklist.todos) - CHECKLIST_WINDOW))
    viewer = viewer_of(request, chat)
    helpers = chat.helpers.all() if viewer.is_owner else chat.helpers.filter(opinion=None)
    context = {
        "viewer": viewer,
        "chat": chat,
        "version": version,
        "checklist": checklist,
        "in_view": range(first, first + CHECKLIST_WINDOW),
        "current_step_status": _current_step_status(last_turn, latest_jobs),
        "jobs": [(job, outcomes.of_job(job), outcomes.last_output(job)) for job in latest_jobs],
        "helpers": [(helper, helper.turns.last()) for helper in helpers.order_by("-created")[:LISTED]],
        "reminders": Reminder.objects.filter(version__session=chat).order_by("due"),
    }
    return render(request, "chat/activity.html", context)


def _current_step_status(last_turn: Turn | None, latest_jobs: list[Job]) -> str:
    """The checklist keeps a step in progress until the model says otherwise, even when nothing works on it."""
    if last_turn is None or last_turn.running:
        return "running"
    if last_turn.state != Turn.State.COMPLETED:
        return "stopped"
    if any(job.state == Job.State.RUNNING for job in latest_jobs):
        return "running"
    return "unfinished"


@require_POST
def stop_job(request: HttpRequest, chat_id: UUID, job_id: int) -> HttpResponse:
    jobs.stop(get_object_or_404(chat_for(request, chat_id).jobs, pk=job_id))
    return done()


@require_POST
def cancel_reminder(request: HttpRequest, chat_id: UUID, reminder_id: int) -> HttpResponse:
    chat = chat_for(request, chat_id)
    activity_actions.cancel_reminder(chat, get_object_or_404(Reminder, pk=reminder_id, version__session=chat))
    return done()


@require_POST
def dismiss_checklist(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    activity_actions.dismiss_checklist(version_for(request, chat_id, number))
    return done()
