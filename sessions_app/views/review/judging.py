"""What helps to decide on a change: the facts, the workspace's check, and a second opinion."""

from typing import Any
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from review_app.diffs.ranges import FileDiff
from review_app.errors import Refusal
from sessions_app.actions.conversation import queue, second_opinions
from sessions_app.agents import choices
from sessions_app.models import Session
from sessions_app.pages import facts
from sessions_app.views.access import chat_for, open_to_reviewers
from sessions_app.views.responses import done, request_token
from sessions_app.views.review.git_spans import GitSpan
from sessions_app.views.review.spans import AnySpan, with_any_span


def _check_command(chat: Session) -> str:
    return chat.workspace.check_command if chat.workspace else ""


def facts_context(span: AnySpan) -> dict[str, Any]:
    """Returns the context of `review/facts.html`."""
    if not span.files:
        return {}
    context: dict[str, Any] = {"facts": facts.about(span.viewer, span.root, span.files, span.turns)}
    if _check_command(span.version.session):
        context["check_url"] = span.url("review_check")
    return context


def opinion_context(span: AnySpan) -> dict[str, Any]:
    """Returns what the owner needs to ask for a second opinion. The reviewer that they last chose comes first."""
    chat = span.version.session
    if not span.viewer.can_send or not span.files:
        return {}
    # A provider that was chosen for one project must not get another's code by default.
    last = chat.owner.chats.filter(workspace=chat.workspace).exclude(opinion=None).order_by("created").last() or chat
    reviewers = sorted(choices.available_for(chat), key=lambda choice: choice.key != last.model_key)
    return {"reviewers": reviewers, "opinion_url": span.url("second_opinion")} | _opinion_status(span)


@open_to_reviewers
@require_GET
@with_any_span
def check_status(request: HttpRequest, span: AnySpan) -> HttpResponse:
    chat = span.version.session
    command = _check_command(chat)
    context: dict[str, Any] = {"chat": chat, "viewer": span.viewer, "command": command}
    if isinstance(span, GitSpan):
        span.in_folder = context["in_folder"] = "folder" in request.GET
    if command:
        # A review of git's changes shows the files on disk, so it has nothing else to hold them against.
        reviewed = [] if isinstance(span, GitSpan) else span.files
        context |= {"status": facts.check_status(chat, command, span.access, reviewed), "is_of_disk": not reviewed}
    return render(request, "review/check.html", context)


@require_POST
def run_check(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    """Runs it as the person's own `!command`, so that it is a step like any other: shown, sandboxed and recorded."""
    chat = chat_for(request, chat_id)
    if not _check_command(chat):
        raise Refusal("This workspace has no check command. Add one in its settings.")
    queue.send(chat, chat.current_version(), f"! {_check_command(chat)}", token=request_token(request))
    return done()


@require_http_methods(["GET", "POST"])
@with_any_span
def second_opinion(request: HttpRequest, span: AnySpan) -> HttpResponse:
    if request.method == "POST":
        if not span.viewer.can_send:
            raise Http404
        second_opinions.ask(span.version.session, request.POST.get("model", ""), span.files)
        return done()
    context = {"opinion_url": request.path} | _opinion_status(span)
    return render(request, "review/opinion.html", context)


def _opinion_status(span: AnySpan) -> dict[str, Any]:
    chat = span.version.session
    # The page asks at each change in the chat, so git is spared while there is none.
    opinion = second_opinions.newest_about(chat, span.files) if chat.second_opinions.exists() else None
    if opinion is None:
        return {}
    findings = second_opinions.findings_in(opinion, span.files)
    reported = second_opinions.reported(opinion)
    return {
        "opinion": opinion,
        "opinion_turn": opinion.helper.turns.first(),
        "has_answer": reported is not None,
        "finding_count": len(findings),
        "open_findings": [finding for finding in findings if finding.number not in opinion.settled],
        "dropped": len(reported or []) - len(findings),
        "uncovered": second_opinions.uncovered(opinion, span.files),
    }


def findings_on(span: AnySpan, diff: FileDiff) -> list[dict[str, Any]]:
    """Returns the open findings on a file, in the form in which a review places threads among its rows."""
    opinion = second_opinions.newest_about(span.version.session, [diff])
    if opinion is None:
        return []
    drawn = []
    for finding in second_opinions.findings_in(opinion, [diff]):
        if finding.number not in opinion.settled:
            name = f"finding-{opinion.pk}-{finding.number}"
            url = span.url("settle_finding", diff.key, str(opinion.pk), str(finding.number))
            html = render_to_string(
                "review/finding.html", {"opinion": opinion, "finding": finding, "id": name, "url": url}
            )
            drawn.append({"id": name, "side": finding.lines.side, "last_line": finding.lines.last_line, "html": html})
    return drawn


@require_POST
@with_any_span
def settle_finding(request: HttpRequest, span: AnySpan, key: str, opinion_id: int, index: int) -> HttpResponse:
    opinion = get_object_or_404(span.version.session.second_opinions, pk=opinion_id)
    findings = {finding.number: finding for finding in second_opinions.findings_in(opinion, [span.file(key)])}
    if index not in findings:
        raise Refusal("This file has changed since the second opinion. Ask for a new one.")
    second_opinions.settle(opinion, findings[index], as_comment="send" in request.POST)
    return done()
