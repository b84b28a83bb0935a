from django.urls import path

from sessions_app.views.worktrees import applying, starting

# All of these lie under a version's address.
urlpatterns = [
    path("starting-points/", starting.starting_points, name="starting_points"),
    path("entries/<int:seq>/branch-into-worktree/", starting.branch, name="branch_into_worktree"),
    path("apply/", applying.dialog, name="apply_dialog"),
    path("apply/preview/", applying.preview, name="apply_preview"),
    path("apply/confirm/", applying.apply, name="apply"),
    path("apply/resolve/", applying.resolve, name="resolve_conflicts"),
]
