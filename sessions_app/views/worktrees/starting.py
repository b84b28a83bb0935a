"""What a new worktree starts from, and what makes it ready to run."""

from pathlib import Path
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST

from sessions_app.actions.rewinding import branches
from sessions_app.actions.setup import workspace_settings
from sessions_app.actions.worktrees import creation
from sessions_app.runner import set_up
from sessions_app.views.access import chat_for, version_for, workspace_for
from sessions_app.views.responses import go_to

LISTED_BRANCHES = 200


@require_GET
def starting_points(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    chat = chat_for(request, chat_id)
    names = creation.branches_to_start_from(chat)
    assert chat.workspace
    proposal = "" if chat.workspace.setup_command else set_up.proposal_for(Path(chat.workspace.path))
    context = {"chat": chat, "branches": names[:LISTED_BRANCHES], "proposal": proposal}
    return render(request, "worktrees/starting_points.html", context)


@require_POST
def branch(request: HttpRequest, chat_id: UUID, number: int, seq: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    turn = get_object_or_404(version.path_turns(), seq=seq)
    return go_to(request, branches.branch_into_worktree(version, turn).get_absolute_url())


@require_POST
def set_setup_command(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    workspace_settings.set_setup_command(workspace, request.POST.get("command", ""))
    return HttpResponse("Saved.")


@require_POST
def set_check_command(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace_settings.set_check_command(workspace_for(request, workspace_id), request.POST.get("command", ""))
    return HttpResponse("Saved.")


@require_POST
def accept_setup_command(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace_settings.accept_setup_command(workspace_for(request, workspace_id), request.POST.get("command", ""))
    return HttpResponse("It will run before the next turn, and in each new worktree.")
