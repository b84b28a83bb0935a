"""The Activity tab: the checklist, and what goes on in the background."""

import os
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST

from sessions_app.actions import announce, jobs
from sessions_app.live import surroundings
from sessions_app.models import Job, Reminder
from sessions_app.tools import ansi
from sessions_app.views.access import chat_for, version_for
from sessions_app.views.responses import done
from sessions_app.views.review.tabs import tab

LISTED = 20
CHECKLIST_WINDOW = 7
OUTPUT_TAIL_BYTES = 2000


@require_GET
@tab
def activity(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    chat = version.session
    checklist = surroundings.progress(version.path_turns().last())["checklist"]
    # The seven that show are those around the step in progress.
    first = max(0, min(checklist["done"] - 2, len(checklist["items"]) - CHECKLIST_WINDOW))
    context = {
        "chat": chat,
        "version": version,
        "checklist": checklist,
        "in_view": range(first, first + CHECKLIST_WINDOW),
        "jobs": [(job, _last_output(job)) for job in chat.jobs.order_by("-pk")[:LISTED]],
        "helpers": [(helper, helper.turns.last()) for helper in chat.helpers.order_by("-created")[:LISTED]],
        "reminders": Reminder.objects.filter(version__session=chat).order_by("due"),
    }
    return render(request, "chat/activity.html", context)


def _last_output(job: Job) -> str:
    try:
        with job.output_path.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - OUTPUT_TAIL_BYTES))
            return ansi.plain(file.read(OUTPUT_TAIL_BYTES).decode(errors="ignore"))
    except FileNotFoundError:
        return ""


@require_POST
def stop_job(request: HttpRequest, chat_id: UUID, job_id: int) -> HttpResponse:
    jobs.stop(get_object_or_404(chat_for(request, chat_id).jobs, pk=job_id))
    return done()


@require_POST
def cancel_reminder(request: HttpRequest, chat_id: UUID, reminder_id: int) -> HttpResponse:
    chat = chat_for(request, chat_id)
    get_object_or_404(Reminder, pk=reminder_id, version__session=chat).delete()
    announce.changed(chat)
    return done()
