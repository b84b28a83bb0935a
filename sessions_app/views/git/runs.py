"""Shows how a commit, merge or push is getting on, and what came of it."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import reswap, retarget

from review_app.errors import Refusal
from sessions_app.actions.git import commits, merges, pushes, runs
from sessions_app.models import GitRun, Session
from sessions_app.views.access import chat_for
from sessions_app.views.responses import done, number_in


def answer(request: HttpRequest, run: GitRun) -> HttpResponse:
    """Answer the request that started the run."""
    run.refresh_from_db()
    if run.problem and not run.is_hook_failure:
        raise Refusal(run.problem)
    return _shown(request, run)


@require_GET
def follow(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    run = _run_for(request, chat_id)
    if not run.ended:
        return render(request, "committing/run.html#output", {"run": run})
    return reswap(_shown(request, run), "innerHTML")


@require_POST
def stop(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    runs.stop(_run_for(request, chat_id))
    return done()


def _run_for(request: HttpRequest, chat_id: UUID) -> GitRun:
    return get_object_or_404(chat_for(request, chat_id).git_runs, pk=number_in(request, "run"))


def _shown(request: HttpRequest, run: GitRun) -> HttpResponse:
    context = {"chat": run.chat, "run": run}
    if "pull_request" in run.outcome:
        return in_dialog(request, "pull_requests/opened.html", run.outcome)
    if not run.ended or run.problem or run.kind == GitRun.Kind.PUSH:
        return retarget(render(request, "committing/run.html", context), f"#{run.kind}-run")
    context |= run.outcome | next_steps(run.chat, in_folder=run.in_folder)
    return in_dialog(request, "committing/done.html", context)


def next_steps(chat: Session, *, in_folder: bool) -> dict[str, Any]:
    """Return the context of `committing/next_steps.html`."""
    standing = pushes.status_of(chat, in_folder=in_folder)
    context = {"in_folder": in_folder, "standing": standing}
    if in_folder:
        return context
    return context | {
        "unmerged": merges.unmerged(chat),
        "applied": commits.plan_for_applied(chat),
        "has_pull_request": standing and pushes.pull_requests_of(chat, standing.checkout).exists(),
    }


def in_dialog(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    return retarget(render(request, template, context), "#dialog")
