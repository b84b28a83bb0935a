"""Adding a workspace: by browsing the server's folders, by name, or by cloning."""

import os
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_POST

from review_app.errors import Refusal
from review_app.fields import storable
from sessions_app.actions import chats, tour, workspaces
from sessions_app.models import Workspace
from sessions_app.views.access import account_of, require_trusted, user_of
from sessions_app.views.responses import go_to

LISTED_FOLDERS = 500


@require_GET
def dialog(request: HttpRequest) -> HttpResponse:
    return render(request, "workspaces/dialog.html", {"account": account_of(request)})


@require_GET
def browse(request: HttpRequest) -> HttpResponse:
    require_trusted(request)
    folder = Path(os.path.abspath(os.path.expanduser(storable(request.GET.get("path") or "~"))))
    try:
        if folder.resolve().is_relative_to(settings.ODA_DATA_DIR):
            raise Refusal(f"{folder} is Oda's own data folder. Pick another.")
        names = [entry.name for entry in os.scandir(folder) if entry.is_dir() and storable(entry.name) == entry.name]
    except OSError as error:
        raise Refusal(f"{folder} cannot be opened: {error.strerror}. Check the path.") from error
    listed = sorted((name for name in names if not name.startswith(".")), key=str.casefold)
    children = [(folder / name, os.path.exists(folder / name / ".git")) for name in listed[:LISTED_FOLDERS]]
    context = {"folder": folder, "children": children, "more": len(listed) - len(children)}
    return render(request, "workspaces/browser.html", context)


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
    workspaces.remove(get_object_or_404(user_of(request).workspaces, pk=workspace_id))
    return go_to(request, reverse("settings"))


@require_POST
def start_tour(request: HttpRequest) -> HttpResponse:
    return go_to(request, tour.start(account_of(request)).get_absolute_url())


def _open(request: HttpRequest, workspace: Workspace) -> HttpResponse:
    return go_to(request, chats.blank(user_of(request), workspace).get_absolute_url())
