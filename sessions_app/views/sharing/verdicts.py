"""The dialog in which a reviewer approves or asks for changes."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods

from review_app.errors import Refusal
from sessions_app.actions.sharing import verdicts
from sessions_app.views.access import open_to_reviewers, user_of, version_for, viewer_of
from sessions_app.views.responses import done, typed


@open_to_reviewers
@require_http_methods(["GET", "POST"])
def verdict(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    chat = version.session
    if viewer_of(request, chat).is_owner:
        raise Refusal("This chat is your own. Ask a colleague for a review.")
    if chat.parent_id:
        raise Refusal("A helper chat has no verdict of its own. Answer in the chat that started it.")
    if request.method == "GET":
        files = verdicts.recorded_files(version)
        context = {"chat": chat, "version": version, "files": len(files), "seen": verdicts.fingerprint(files)}
        return render(request, "sharing/verdict.html", context)
    answer = request.POST.get("answer")
    if answer not in ("approve", "changes"):
        raise Refusal("No verdict was given. Choose Approve or Ask for changes.")
    note = typed(request, "note")
    seen = request.POST.get("seen", "")
    verdicts.give(version, user_of(request), approves=answer == "approve", note=note, seen=seen)
    return done()
