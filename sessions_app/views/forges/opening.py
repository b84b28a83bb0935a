"""The dialog in which the person opens a pull request."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_http_methods, require_POST

from review_app.errors import Refusal
from review_app.repository import branch_state
from sessions_app.actions.forges import connections, drafts, opening, targets
from sessions_app.actions.git import commit_drafts, runs
from sessions_app.models import GitRun, Session
from sessions_app.views.access import chat_for
from sessions_app.views.git.runs import answer, in_dialog
from sessions_app.views.responses import typed


@require_http_methods(["GET", "POST"])
def open_pull_request(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    if request.method == "GET":
        return _ask(request, chat)
    description = drafts.Description(typed(request, "title"), typed(request, "description"))
    position = typed(request, "position")
    base = typed(request, "base").strip()
    run = runs.begin(chat, GitRun.Kind.PUSH)
    runs.in_background(run, lambda progress: opening.push_and_open(progress, position, lambda *_: description, base))
    return answer(request, run)


def _ask(request: HttpRequest, chat: Session) -> HttpResponse:
    target = targets.of(chat)
    context: dict[str, Any] = {"chat": chat, "target": target}
    with connections.using(target.connection) as forge:
        context["existing"] = forge.find_open(target.project, target.source)
        if not context["existing"]:
            base = target.usual_base(forge)
            summary = target.summary(base)
            context |= {
                "base": base,
                "subjects": [message.partition("\n")[0] for message in summary.messages()],
                "description": drafts.from_commits(target, summary),
                "can_draft": commit_drafts.can_draft(chat),
                "opened": chat.pull_requests.count(),
            }
    context["uncommitted"] = len(branch_state.status(target.checkout.git))
    return in_dialog(request, "pull_requests/dialog.html", context)


@require_POST
def draft(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    """Answers with the title on one line, and then the description."""
    target = targets.of(chat_for(request, chat_id))
    base = typed(request, "base").strip()
    if not base:
        raise Refusal("Name the branch to merge into.")
    description = drafts.by_model(target, target.summary(base))
    return HttpResponse(f"{description.title}\n{description.text}", content_type="text/plain; charset=utf-8")
