"""The dialog of Merge into BRANCH, and the name of a worktree's branch."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from review_app.errors import Refusal
from sessions_app.actions.git import merges, runs
from sessions_app.actions.worktrees import writing
from sessions_app.models import GitRun
from sessions_app.runner import branch_names
from sessions_app.views.access import chat_for
from sessions_app.views.git.runs import answer, in_dialog
from sessions_app.views.responses import done, go_to
from sessions_app.views.review import comparisons
from sessions_app.views.worktrees.applying import choices_in, listed


@require_http_methods(["GET", "POST"])
def merge(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    writing.worktree_of(chat)
    if request.method == "POST":
        choices = choices_in(request)
        run = runs.begin(chat, GitRun.Kind.MERGE, in_folder=True)
        runs.in_background(run, lambda progress: merges.merge(progress, *choices))
        return answer(request, run)
    try:
        found = merges.plan(chat.current_version())
    except Refusal as refusal:
        return in_dialog(request, "worktrees/merge.html", {"chat": chat, "problem": refusal})
    context = {"chat": chat, "merge": found, "conflicts": merges.conflicts_of(found)}
    return in_dialog(request, "worktrees/merge.html", context | listed(found.files))


@require_GET
def preview(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    key = request.GET.get("key", "")
    diff = merges.plan(chat.current_version()).files.preview(chat.owner_id, key)
    return comparisons.respond(request, diff, {"key": key})


@require_POST
def resolve(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    version = chat_for(request, chat_id).current_version()
    merges.hand_conflicts_to_agent(version)
    return go_to(request, version.get_absolute_url())


@require_POST
def rename_branch(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    branch_names.rename(chat_for(request, chat_id), request.POST.get("branch", "").strip())
    return done()
