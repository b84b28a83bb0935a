"""A chat together with its helper chats, which work for it."""

from typing import Any

from django.db import transaction

from sessions_app.models import Session, Step, Turn
from sessions_app.record import announce


@transaction.atomic
def new_chat(**fields: Any) -> Session:
    chat = Session.objects.create(**fields)
    chat.versions.create()
    announce.changed(chat)
    return chat


def with_helper_chats(chat: Session) -> list[Session]:
    family = [chat]
    generation = [chat]
    while generation:
        generation = list(Session.objects.filter(parent__in=generation))
        family += generation
    return family


def persons_turn(turn: Turn) -> Turn:
    """The turn itself or, in a helper chat, the turn of the person's own chat from which it all started."""
    while turn.session.parent_id:
        steps = Step.objects.select_related("turn__session")
        turn = steps.get(helper=turn.session, turn__session=turn.session.parent_id).turn
    return turn
