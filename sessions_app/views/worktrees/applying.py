"""The dialog of Apply to my folder."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from review_app.errors import Refusal
from review_app.git.apply_plan import ApplyPlan
from sessions_app.actions.git import merges
from sessions_app.actions.worktrees import applying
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
    context |= {"branches": applying.about_branches(version.session), "unmerged": merges.unmerged(version.session)}
    return render(request, "worktrees/apply.html", context | listed(plan))


def listed(plan: ApplyPlan) -> dict[str, object]:
    """Return the context of `worktrees/files.html`. What needs a choice comes first."""
    items = [*plan.conflicts, *sorted(plan.offered, key=lambda item: item.is_ticked is None)]
    return {"plan": plan, "items": items[:LISTED_FILES], "unlisted": len(items[LISTED_FILES:])}


def choices_in(request: HttpRequest) -> tuple[str, dict[str, str]]:
    """Return the preview's fingerprint, and the side that was chosen for each file, by its key."""
    return request.POST.get("fingerprint", ""), {key: request.POST.get(key, "") for key in request.POST}


@require_GET
def preview(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    key = request.GET.get("key", "")
    diff = applying.plan(version).preview(version.session.owner_id, key)
    return comparisons.respond(request, diff, {"key": key})


@require_POST
def apply(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    applying.apply(version, *choices_in(request))
    return go_to(request, version.get_absolute_url())


@require_POST
def resolve(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    applying.hand_conflicts_to_agent(version)
    return go_to(request, version.get_absolute_url())
