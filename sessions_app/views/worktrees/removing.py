"""Putting away a chat that has a worktree, and the list of worktrees in Settings."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from review_app.errors import Refusal
from sessions_app.actions.conversation import chats
from sessions_app.actions.worktrees import removing, unsaved_work
from sessions_app.models import Worktree
from sessions_app.runner import disk_usage
from sessions_app.views import chats as chat_views
from sessions_app.views.access import chat_for, user_of
from sessions_app.views.responses import done, go_to


def findings(worktree: Worktree) -> dict[str, Any]:
    """For `tidying/findings.html`."""
    if unsaved_work.is_orphaned(worktree):
        return {"worktree": worktree, "survey": {"is_missing": True}}
    try:
        return {"worktree": worktree, "survey": unsaved_work.survey(worktree)}
    except Refusal as refusal:
        return {"worktree": worktree, "problem": refusal}


@require_http_methods(["GET", "POST"])
def put_away(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    """Archives the chat, or with `delete` deletes it."""
    chat = chat_for(request, chat_id)
    if chat.worktree is None or chat.parent_id:
        raise Refusal("This chat has no worktree of its own. Open its menu again.")
    deletes = "delete" in request.GET
    if request.method == "GET":
        others = chat.worktree.chats.filter(parent=None, archived=False).exclude(pk=chat.pk)
        context = {"chat": chat, "deletes": deletes, "other": others.first(), "found": findings(chat.worktree)}
        return render(request, "worktrees/removing/put_away.html", context)
    if "remove" in request.POST:
        removing.remove(chat.worktree, request.POST.getlist("consent"))
    if deletes:
        return chat_views.delete(request, chat_id)
    chats.update(chat, archived=True)
    return done()


@require_GET
def listed(request: HttpRequest) -> HttpResponse:
    """Measuring takes a while, so Settings loads this afterwards."""
    rows: list[dict[str, Any]] = []
    for worktree in user_of(request).worktrees.order_by("-pk").prefetch_related("removals"):
        removals = list(worktree.removals.all())
        if worktree.removed_at and not removals:
            continue
        folders = [worktree.root, *(removal.folder for removal in removals)]
        rows.append(
            {
                "worktree": worktree,
                "chat": unsaved_work.latest_chat(worktree),
                "removal": max(removals, key=lambda removal: removal.pk, default=None),
                "is_missing": bool(worktree.removed_at) or not worktree.root.exists(),
                "size": sum(disk_usage.size_of(folder) or 0 for folder in folders),
            }
        )
    return render(request, "worktrees/removing/list.html", {"rows": rows, "total": sum(row["size"] for row in rows)})


@require_http_methods(["GET", "POST"])
def remove(request: HttpRequest, worktree_id: int) -> HttpResponse:
    worktree = get_object_or_404(user_of(request).worktrees, pk=worktree_id)
    if request.method == "GET":
        return render(request, "worktrees/removing/remove.html", {"found": findings(worktree)})
    removing.remove(worktree, request.POST.getlist("consent"))
    return go_to(request, reverse("settings"))


@require_POST
def bring_back(request: HttpRequest, worktree_id: int) -> HttpResponse:
    worktree = get_object_or_404(user_of(request).worktrees, pk=worktree_id)
    removing.bring_back(worktree)
    if "in_chat" in request.POST:
        return done()
    return go_to(request, reverse("settings"))


@require_POST
def open_chat(request: HttpRequest, worktree_id: int) -> HttpResponse:
    worktree = get_object_or_404(user_of(request).worktrees, pk=worktree_id)
    return go_to(request, removing.chat_in(worktree).get_absolute_url())
