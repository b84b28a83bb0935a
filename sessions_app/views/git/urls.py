from django.urls import path

from sessions_app.views.git import committing, merging, runs

# All of these lie under a chat's address.
urlpatterns = [
    path("commit/", committing.commit, name="commit"),
    path("commit/preview/", committing.preview, name="commit_preview"),
    path("commit/draft/", committing.draft, name="draft_commit_message"),
    path("commit/hook-output/", committing.send_hook_output, name="send_hook_output"),
    path("push/", committing.push, name="push"),
    path("merge/", merging.merge, name="merge"),
    path("merge/preview/", merging.preview, name="merge_preview"),
    path("merge/resolve/", merging.resolve, name="resolve_merge"),
    path("rename-branch/", merging.rename_branch, name="rename_branch"),
    path("git-run/", runs.follow, name="git_run"),
    path("git-run/stop/", runs.stop, name="stop_git_run"),
]
