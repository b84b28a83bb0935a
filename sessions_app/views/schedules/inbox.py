from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_GET, require_POST

from sessions_app.actions.schedules import tasks
from sessions_app.pages import inbox
from sessions_app.views.access import user_of
from sessions_app.views.pages import page
from sessions_app.views.responses import done


@require_GET
def listed(request: HttpRequest) -> HttpResponse:
    return page(request, "schedules/inbox.html", {"items": inbox.items(user_of(request).pk)})


@require_POST
def dismiss(request: HttpRequest, run_id: int) -> HttpResponse:
    tasks.dismiss(get_object_or_404(user_of(request).scheduled_runs, pk=run_id))
    return done()
