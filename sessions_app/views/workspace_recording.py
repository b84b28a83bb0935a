"""A workspace's settings for recording: commands outside git, and the folder's new place after a move."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from sessions_app.actions.setup import moving, workspace_settings
from sessions_app.views.access import user_of
from sessions_app.views.responses import go_to


@require_POST
def record_commands(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = get_object_or_404(user_of(request).workspaces, pk=workspace_id)
    workspace_settings.record_commands(workspace, "on" in request.POST)
    return render(request, "workspaces/recording.html#outcome", {"workspace": workspace})


@require_POST
def move(request: HttpRequest, workspace_id: int) -> HttpResponse:
    workspace = get_object_or_404(user_of(request).workspaces, pk=workspace_id)
    moving.point_at(workspace, request.POST.get("path", ""))
    return go_to(request, reverse("workspace_settings", args=[workspace.pk]))
