"""A page says that its person has begun to type."""

from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.loader import get_template
from django.urls import path
from django.views.decorators.http import require_POST

from sessions_app import runtime
from sessions_app.agents import choices, preloading
from sessions_app.executors import in_thread
from sessions_app.views.access import chat_for
from sessions_app.views.responses import done

# Compiling them would compete with the turn's start.
TEMPLATES_OF_A_TURN = ("chat/turn.html", "chat/block.html", "steps/run.html", "steps/row.html", "review/card.html")


@require_POST
def typing_began(request: HttpRequest, chat_id: UUID) -> HttpResponse:
    chat = chat_for(request, chat_id)
    choice = choices.pick_for(chat, choices.available_for(chat))
    # Workers load theirs as they start.
    if choice and not settings.ODA_USE_WORKERS:
        runtime.spawn(in_thread, preloading.load_for, choice)
    for name in TEMPLATES_OF_A_TURN:
        get_template(name)
    return done()


urlpatterns = [path("typing/", typing_began, name="typing_began")]
