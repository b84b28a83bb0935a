"""Where the owner sees and trusts a project's hooks, and enters their own."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST

from sessions_app.actions.setup import hooks
from sessions_app.models import Workspace
from sessions_app.sandbox.policy import chat_access
from sessions_app.tools.hooks import sources
from sessions_app.tools.hooks.config import Config
from sessions_app.views.access import chat_for, workspace_for
from sessions_app.views.responses import typed


@require_http_methods(["GET", "POST"])
def of_chat(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    """Shows the hooks in the chat's checkout, which may be a worktree with its own."""
    chat = chat_for(request, chat_id)
    project = sources.of_project(chat_access(chat))
    assert chat.workspace
    if request.method == "GET":
        return render(request, "hooks/dialog.html", {"hooks": listing(chat.workspace, project, request.path)})
    return _change_trust(request, chat.workspace, project)


@require_POST
def trust(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    return _change_trust(request, workspace, hooks.in_folder(workspace))


@require_POST
def save(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    if "hooks" in request.POST:
        hooks.set_own(workspace, typed(request, "hooks"))
    else:
        hooks.format_and_lint(workspace, "on" in request.POST)
    return render(request, "hooks/settings.html#saved")


def listing(workspace: Workspace, project: Config, trust_url: str) -> dict[str, object]:
    """Returns what `hooks/list.html` draws."""
    waiting = sources.waiting(workspace, project.hooks)
    return {"all": project.hooks, "waiting": waiting, "problems": project.problems, "trust_url": trust_url}


def _change_trust(request: HttpRequest, workspace: Workspace, project: Config) -> HttpResponse:
    if "distrust" in request.POST:
        hooks.distrust(workspace, request.POST["distrust"])
    else:
        hooks.trust(workspace, request.POST.get("trust", "").split())
    return render(request, "hooks/list.html", {"hooks": listing(workspace, project, request.path)})
