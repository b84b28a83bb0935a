"""The messages that wait above the message box."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from sessions_app.actions.conversation import queue
from sessions_app.views.access import chat_for
from sessions_app.views.responses import done, typed


@require_POST
def resume(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    queue.resume(chat_for(request, chat_id))
    return done()


@require_POST
def begin_edit(request: HttpRequest, chat_id: UUID, message_id: int) -> HttpResponse:
    queue.begin_edit(chat_for(request, chat_id), message_id)
    return done()


@require_POST
def save_edit(request: HttpRequest, chat_id: UUID, message_id: int) -> HttpResponse:
    queue.save_edit(chat_for(request, chat_id), message_id, typed(request, "text"))
    return done()


@require_POST
def cancel_edit(request: HttpRequest, chat_id: UUID, message_id: int) -> HttpResponse:
    queue.cancel_edit(chat_for(request, chat_id), message_id)
    return done()


@require_POST
def steer(request: HttpRequest, chat_id: UUID, message_id: int) -> HttpResponse:
    queue.steer_with(chat_for(request, chat_id), message_id)
    return done()


@require_POST
def remove(request: HttpRequest, chat_id: UUID, message_id: int) -> HttpResponse:
    queue.remove(chat_for(request, chat_id), message_id)
    return done()


@require_POST
def bring_back(request: HttpRequest, chat_id: UUID, message_id: int) -> HttpResponse:
    queue.bring_back(chat_for(request, chat_id), message_id)
    return done()
