"""A pull request's tab, and what the owner does there."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST

from sessions_app.actions.forges import fixing, following, reviews
from sessions_app.models import PullRequest
from sessions_app.pages.pull_requests import PullView
from sessions_app.views.access import chat_for
from sessions_app.views.responses import done, typed
from sessions_app.views.review.tabs import tab


def _pull_for(request: HttpRequest, chat_id: UUID, pull_id: int) -> PullRequest:
    return get_object_or_404(chat_for(request, chat_id).pull_requests, pk=pull_id)


@require_GET
@tab
def show(request: HttpRequest, chat_id: UUID, pull_id: int) -> HttpResponse:
    pull = _pull_for(request, chat_id, pull_id)
    view = PullView(pull, pull.chat.current_version())
    return render(request, "pull_requests/tab.html", {"chat": pull.chat, "pull": pull, "view": view})


@require_POST
def refresh(request: HttpRequest, chat_id: UUID, pull_id: int) -> HttpResponse:
    following.refresh(_pull_for(request, chat_id, pull_id))
    return done()


@require_POST
def switch_fixing(request: HttpRequest, chat_id: UUID, pull_id: int) -> HttpResponse:
    fixing.switch(_pull_for(request, chat_id, pull_id), on="on" in request.POST)
    return done()


@require_POST
def pick(request: HttpRequest, chat_id: UUID, pull_id: int) -> HttpResponse:
    reviews.pick(_pull_for(request, chat_id, pull_id), typed(request, "key"))
    return done()


@require_POST
def reply(request: HttpRequest, chat_id: UUID, pull_id: int) -> HttpResponse:
    reviews.reply(_pull_for(request, chat_id, pull_id), request.GET.get("thread", ""), typed(request, "text"))
    return done()
