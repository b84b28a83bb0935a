"""The dialog of Apply to my folder."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from review_app.errors import Refusal
from sessions_app.actions.worktrees import applying
from sessions_app.models import Version
from sessions_app.views.access import version_for
from sessions_app.views.responses import go_to
from sessions_app.views.review import comparisons

LISTED_FILES = 200


@require_GET
def dialog(request: HttpRequest, chat_id: UUID, number: int, confirm_at: str = "") -> HttpResponse:
    version = version_for(request, chat_id, number)
    context: dict[str, object] = {"chat": version.session, "version": version}
    context["confirm_at"] = confirm_at or reverse("apply", args=[chat_id, number])
    try:
        plan = applying.plan(version)
    except Refusal as refusal:
        return render(request, "worktrees/apply.html", context | {"problem": refusal})
    items = [*plan.conflicts, *plan.writes]
    context |= {"plan": plan, "items": items[:LISTED_FILES], "unlisted": len(items[LISTED_FILES:])}
    return render(request, "worktrees/apply.html", context)


@require_GET
def preview(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    key = request.GET.get("key", "")
    diff = applying.plan(version).preview(version.session.owner_id, key)
    return comparisons.respond(request, diff, {"key": key})


@require_POST
def apply(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    apply_as_confirmed(request, version)
    return go_to(request, version.get_absolute_url())


def apply_as_confirmed(request: HttpRequest, version: Version) -> None:
    """A conflict's field is named by its file's key."""
    applying.apply(
        version, request.POST.get("fingerprint", ""), winners={key: request.POST.get(key, "") for key in request.POST}
    )


@require_POST
def resolve(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    applying.hand_conflicts_to_agent(version)
    return go_to(request, version.get_absolute_url())
