"""The Comments tab, and what owner and reviewers do with a thread."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_GET, require_POST

from sessions_app.actions.sharing import threads, verdicts
from sessions_app.models.sharing import Remark, Thread
from sessions_app.pages import private_files
from sessions_app.pages.discussion import Discussion
from sessions_app.views.access import chat_for, open_to_reviewers, user_of, version_for, viewer_of
from sessions_app.views.responses import done, number_in, typed
from sessions_app.views.review.tabs import tab


@open_to_reviewers
@require_GET
@tab
def listed(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    chat = version.session
    views = Discussion(version).threads()
    viewer = viewer_of(request, chat)
    if not viewer.is_owner:
        # Git may have come to ignore a file since its lines were quoted.
        private = private_files.among(chat, {view.thread.path for view in views})
        views = [view for view in views if view.thread.path not in private]
    context: dict[str, object] = {"viewer": viewer, "chat": chat, "version": version, "views": views}
    context["standings"] = verdicts.by_the_record(chat)
    return render(request, "sharing/comments.html", context)


def _thread_for(request: HttpRequest, chat_id: UUID, thread_id: int) -> Thread:
    return get_object_or_404(chat_for(request, chat_id).threads, pk=thread_id)


@open_to_reviewers
@require_POST
def reply(request: HttpRequest, chat_id: UUID, thread_id: int) -> HttpResponse:
    threads.reply(_thread_for(request, chat_id, thread_id), user_of(request), typed(request, "text"))
    return done()


@open_to_reviewers
@require_POST
def resolve(request: HttpRequest, chat_id: UUID, thread_id: int) -> HttpResponse:
    threads.resolve(_thread_for(request, chat_id, thread_id), user_of(request))
    return done()


@open_to_reviewers
@require_POST
def reopen(request: HttpRequest, chat_id: UUID, thread_id: int) -> HttpResponse:
    threads.reopen(_thread_for(request, chat_id, thread_id))
    return done()


@open_to_reviewers
@require_POST
def delete_remark(request: HttpRequest, chat_id: UUID, remark_id: int) -> HttpResponse:
    chat = chat_for(request, chat_id)
    threads.delete_remark(chat, get_object_or_404(Remark, pk=remark_id, thread__chat=chat, author=user_of(request)))
    return done()


@require_POST
def pick(request: HttpRequest, chat_id: UUID, thread_id: int) -> HttpResponse:
    threads.pick(_thread_for(request, chat_id, thread_id), number_in(request, "through"))
    return done()


@require_POST
def put_back(request: HttpRequest, chat_id: UUID, thread_id: int) -> HttpResponse:
    threads.put_back(_thread_for(request, chat_id, thread_id))
    return done()
