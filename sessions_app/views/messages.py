"""The message box: sending, queueing, steering and stopping."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_POST

from review_app.errors import Refusal
from sessions_app.actions import approvals, attachments, queue, turns
from sessions_app.models import Approval
from sessions_app.views.access import chat_for, user_of, version_for
from sessions_app.views.responses import done, request_token, typed, uuids


@require_POST
def send(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    ids = [str(pk) for pk in uuids(request, "attachment")]
    files = attachments.stored(user_of(request), ids)
    if len(files) < len(ids):
        raise Refusal("An attachment is no longer stored. Remove it from the message, and attach it again.")
    steering = "steer" in request.POST
    queue.send(version.session, version, typed(request, "text"), files, steering=steering, token=request_token(request))
    return done()


@require_POST
def stop(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    turns.stop(chat_for(request, chat_id))
    return done()


@require_POST
def compact(request: HttpRequest, chat_id: UUID, number: int) -> HttpResponse:
    version = version_for(request, chat_id, number)
    turns.compact(version.session, version)
    return done()


@require_POST
def resume_queue(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    queue.resume(chat_for(request, chat_id))
    return done()


@require_POST
def edit_queued(request: HttpRequest, chat_id: UUID, message_id: int) -> HttpResponse:
    queue.edit(chat_for(request, chat_id), message_id, typed(request, "text"))
    return done()


@require_POST
def remove_queued(request: HttpRequest, chat_id: UUID, message_id: int) -> HttpResponse:
    queue.remove(chat_for(request, chat_id), message_id)
    return done()


@require_POST
def answer(request: HttpRequest, chat_id: UUID, approval_id: int) -> HttpResponse:
    chat = chat_for(request, chat_id)
    approval = get_object_or_404(Approval, pk=approval_id, step__turn__session=chat)
    if request.POST.get("answer") not in Approval.Answer.values:
        raise Refusal("Choose Allow once, Reject or Cancel.")
    approvals.answer(chat, approval, Approval.Answer(request.POST["answer"]), typed(request, "instructions"))
    return done()
