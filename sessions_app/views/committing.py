"""The dialog in which the person commits a chat's changes, and pushes them."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import retarget

from review_app.errors import Refusal
from review_app.git import excerpts
from review_app.git.commit_plan import Take
from review_app.git.committing import HookFailed
from sessions_app.actions.git import commit_drafts, commits, pushes
from sessions_app.actions.sharing import verdicts
from sessions_app.models import Session
from sessions_app.views.access import chat_for
from sessions_app.views.responses import request_token, typed

PREVIEW_LINES = 400


@require_http_methods(["GET", "POST"])
def commit(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    if request.method == "GET":
        return _ask(request, chat)
    try:
        outcome = commits.commit(chat, typed(request, "message"), request.POST.getlist("file"))
    except HookFailed as failure:
        return render(request, "committing/hook_failure.html", {"chat": chat, "failure": failure})
    context: dict[str, Any] = {"chat": chat, "commit": outcome.commit, "left_out": outcome.skipped}
    # The commit is made, and must be reported even if no push can be offered.
    with suppress(Refusal):
        context["standing"] = pushes.status_of(pushes.checkout_of(chat))
    return _dialog(request, "committing/done.html", context)


@require_GET
def preview(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    plan = commits.plan(chat_for(request, chat_id), [request.GET.get("key", "")[:32].replace("\0", "")])
    items = [item for item in plan.items if item.take != Take.NOTHING]
    if not items:
        raise Refusal("This file has nothing left to commit. Open Commit again.")
    (lines,) = excerpts.lines_of(plan.checkout, items, PREVIEW_LINES)
    return render(request, "committing/preview.html", {"lines": lines})


@require_POST
def draft(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    message = commit_drafts.draft(chat_for(request, chat_id), request.POST.getlist("file"))
    return HttpResponse(message, content_type="text/plain; charset=utf-8")


@require_POST
def send_hook_output(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    output = typed(request, "hook_output")
    if not output:
        raise Refusal("There is no output to send. Try the commit again.")
    commits.send_hook_output(chat, output, request_token(request))
    return retarget(HttpResponse(), "#dialog")


@require_POST
def push(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    pushed = pushes.push(chat_for(request, chat_id), request.POST.get("position", ""))
    return render(request, "committing/pushed.html", {"pushed": pushed})


def _ask(request: HttpRequest, chat: Session) -> HttpResponse:
    plan = commits.plan(chat)
    context: dict[str, Any] = {"chat": chat, "plan": plan}
    if all(item.take == Take.NOTHING for item in plan.items):
        context["left_out"] = plan.items
        context["standing"] = pushes.status_of(plan.checkout)
        return _dialog(request, "committing/done.html", context)
    context["standings"] = verdicts.before_commit(chat, plan.items)
    context["awaited"] = chat.shares.exclude(asked=None).select_related("person")
    context["can_draft"] = commit_drafts.can_draft(chat)
    context["any_ticked"] = any(item.is_ticked for item in plan.items)
    return _dialog(request, "committing/dialog.html", context)


def _dialog(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    return retarget(render(request, template, context), "#dialog")


urlpatterns = [
    path("commit/", commit, name="commit"),
    path("commit/preview/", preview, name="commit_preview"),
    path("commit/draft/", draft, name="draft_commit_message"),
    path("commit/hook-output/", send_hook_output, name="send_hook_output"),
    path("push/", push, name="push"),
]
