"""Adding a workspace: by browsing the server's folders, by name, or by cloning."""

import os
from pathlib import Path

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import retarget

from review_app.errors import Refusal
from review_app.fields import storable
from sessions_app.actions.conversation import chats
from sessions_app.actions.setup import tour, workspaces
from sessions_app.models import Workspace
from sessions_app.views.access import account_of, require_trusted, user_of, workspace_for
from sessions_app.views.responses import go_to

LISTED_FOLDERS = 500


@require_GET
def dialog(request: HttpRequest) -> HttpResponse:
    """The folders come with it: arriving later, they would take the focus and move the fields under the pointer."""
    account = account_of(request)
    context: dict[str, object] = {"account": account}
    if account.is_trusted:
        try:
            context |= _listing("~")
        except Refusal as refusal:
            context["refusal"] = refusal
    return render(request, "workspaces/dialog.html", context)


@require_GET
def browse(request: HttpRequest) -> HttpResponse:
    require_trusted(request)
    return render(request, "workspaces/browser.html", _listing(request.GET.get("path") or "~"))


def _listing(typed_path: str) -> dict[str, object]:
    folder = Path(workspaces.typed_path(typed_path))
    subfolders = _subfolders(folder)
    children = [(child, os.path.exists(child / ".git")) for child in subfolders[:LISTED_FOLDERS]]
    return {"folder": folder, "children": children, "more": len(subfolders) - len(children)}


def _subfolders(folder: Path) -> list[Path]:
    try:
        names = [entry.name for entry in os.scandir(folder) if entry.is_dir()]
    except OSError as error:
        raise Refusal(f"{folder} cannot be opened: {error.strerror}. Check the path.") from error
    shown = [name for name in names if not name.startswith(".") and storable(name) == name]
    return [folder / name for name in sorted(shown, key=str.casefold)]


@require_POST
def add(request: HttpRequest) -> HttpResponse:
    return _open(request, workspaces.add(account_of(request), request.POST.get("path", "")))


@require_POST
def create(request: HttpRequest) -> HttpResponse:
    return _open(request, workspaces.create(account_of(request), request.POST.get("name", "").strip()))


@require_POST
def clone(request: HttpRequest) -> HttpResponse:
    return _open(request, workspaces.clone(account_of(request), request.POST.get("url", "").strip()))


@require_POST
def remove(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = workspace_for(request, workspace_id)
    if "confirmed" not in request.POST:
        question = render(request, "workspaces/remove.html", {"workspace": workspace, "account": account_of(request)})
        return retarget(question, "#dialog")
    workspaces.remove(workspace)
    return go_to(request, reverse("settings"))


@require_POST
def start_tour(request: HttpRequest) -> HttpResponse:
    return go_to(request, tour.start(account_of(request)).get_absolute_url())


def _open(request: HttpRequest, workspace: Workspace) -> HttpResponse:
    return go_to(request, chats.blank(user_of(request), workspace).get_absolute_url())
