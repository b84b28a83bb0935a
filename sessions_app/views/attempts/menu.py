"""The menu of the sidebar's row, which acts on all the attempts at once."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from sessions_app.actions.worktrees import attempts
from sessions_app.views.attempts.pages import attempt_for
from sessions_app.views.responses import done, go_to
from sessions_app.views.worktrees import removing


@require_GET
def show(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    attempt = attempt_for(request, chat_id)
    return render(request, "attempts/menu.html", {"chat": attempt.chat, "attempts": attempt.with_siblings()})


@require_POST
def rename(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    attempts.rename_all(attempt_for(request, chat_id), request.POST.get("title", ""))
    return done()


@require_POST
def pin(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    attempts.pin_all(attempt_for(request, chat_id), pinned=bool(request.POST.get("on")))
    return done()


@require_http_methods(["GET", "POST"])
def put_away(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    """Archives them, or with `delete` deletes them."""
    attempt = attempt_for(request, chat_id)
    siblings = list(attempt.with_siblings())
    deletes = "delete" in request.GET
    if request.method == "GET":
        worktrees = [(sibling, sibling.chat.worktree) for sibling in siblings]
        found = [(each, removing.findings(tree)) for each, tree in worktrees if tree and not tree.removed_at]
        context = {"chat": attempt.chat, "attempts": siblings, "deletes": deletes, "with_worktrees": found}
        return render(request, "attempts/put_away.html", context)
    open_address = request.headers.get("HX-Current-URL", "")
    was_open = any(str(sibling.chat_id) in open_address for sibling in siblings)
    consents = request.POST.getlist("consent")
    attempts.put_away(siblings, consents, removes_worktrees="remove" in request.POST, deletes=deletes)
    if was_open:
        return go_to(request, reverse("home"))
    return done()
