"""The dialog in which the person commits, and pushes."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import retarget

from review_app.errors import Refusal
from review_app.git import committing, excerpts
from review_app.git.commit_plan import Take
from sessions_app.actions.git import commit_drafts, commits, pushes, runs
from sessions_app.actions.sharing import verdicts
from sessions_app.models import GitRun, Session
from sessions_app.views.access import chat_for, viewer_of
from sessions_app.views.git.runs import answer, in_dialog, next_steps
from sessions_app.views.responses import request_token, typed
from sessions_app.views.review import judging
from sessions_app.views.review.git_spans import UNCOMMITTED, GitSpan

PREVIEW_LINES = 400
LISTED_OTHERS = 300
LISTED_LEFT_OUT = 10


def _in_folder(request: HttpRequest, chat: Session) -> bool:
    return chat.worktree_id is not None and "folder" in request.GET


@require_http_methods(["GET", "POST"])
def commit(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    in_folder = _in_folder(request, chat)
    if request.method == "GET":
        return _ask(request, chat, in_folder=in_folder)
    keys = request.POST.getlist("file")
    run = runs.begin(chat, GitRun.Kind.COMMIT, in_folder=in_folder, message=typed(request, "message"))
    runs.in_background(run, lambda progress: commits.commit(progress, keys))
    return answer(request, run)


@require_GET
def preview(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    plan = commits.plan(chat, in_folder=_in_folder(request, chat))
    item = next((item for item in plan.choosable if item.file_key == request.GET.get("key")), None)
    if item is None:
        raise Refusal("This file has nothing left to commit. Open Commit again.")
    (lines,) = excerpts.lines_of(plan.checkout, [item], PREVIEW_LINES)
    return render(request, "committing/preview.html", {"lines": lines})


@require_POST
def draft(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    message = commit_drafts.draft(chat, request.POST.getlist("file"), in_folder=_in_folder(request, chat))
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
    chat = chat_for(request, chat_id)
    position = request.POST.get("position", "")
    if not position:
        raise Refusal(pushes.OUT_OF_DATE)
    run = runs.begin(chat, GitRun.Kind.PUSH, in_folder=_in_folder(request, chat))
    runs.in_background(run, lambda progress: pushes.push(progress, position))
    return answer(request, run)


def _ask(request: HttpRequest, chat: Session, *, in_folder: bool) -> HttpResponse:
    runs.settle_abandoned()
    if running := runs.running_in(chat):
        return in_dialog(request, "committing/running.html", {"chat": chat, "run": running})
    plan = commits.plan(chat, in_folder=in_folder)
    context: dict[str, Any] = {"chat": chat, "plan": plan} | next_steps(chat, in_folder=in_folder)
    if not plan.choosable:
        context["skipped"] = [(item.name, item.reason) for item in plan.items]
        return in_dialog(request, "committing/done.html", context)
    others = [item for item in plan.items if item.is_someone_elses]
    left_out = [item for item in plan.items if item.take == Take.NOTHING]
    last = chat.git_runs.filter(kind=GitRun.Kind.COMMIT).last()
    context |= {
        "own": [*plan.own, *left_out[:LISTED_LEFT_OUT]],
        "unlisted_left_out": len(left_out[LISTED_LEFT_OUT:]),
        "others": others[:LISTED_OTHERS],
        "unlisted": len(others[LISTED_OTHERS:]),
        "warnings": committing.missing_hooks(plan.checkout.git),
        "commits_made": chat.git_runs.filter(kind=GitRun.Kind.COMMIT, problem="").count(),
        "message": last.message if last and last.problem else "",
        "standings": verdicts.before_commit(chat, plan.items),
        "awaited": chat.shares.exclude(asked=None).select_related("person"),
        "can_draft": commit_drafts.can_draft(chat),
        "any_ticked": any(item.is_ticked for item in plan.items),
    }
    span = GitSpan(viewer_of(request, chat), chat.current_version(), UNCOMMITTED, in_folder)
    with suppress(Refusal):  # Too many files to review can still be committed.
        context |= judging.facts_context(span)
    return in_dialog(request, "committing/dialog.html", context)
