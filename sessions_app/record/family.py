"""A chat together with its helper chats, which work for it."""

from typing import Any

from django.db import transaction

from sessions_app.models import Session, Step, Turn
from sessions_app.models.usage import Usage
from sessions_app.record import announce


@transaction.atomic
def new_chat(**fields: Any) -> Session:
    chat = Session.objects.create(**fields)
    chat.versions.create()
    announce.changed(chat)
    return chat


def with_helper_chats(chat: Session, *, second_opinions: bool = True) -> list[Session]:
    helpers = Session.objects.all() if second_opinions else Session.objects.filter(opinion=None)
    family = [chat]
    generation = [chat]
    while generation:
        generation = list(helpers.filter(parent__in=generation))
        family += generation
    return family


def usage_of(turn: Turn) -> Usage:
    """Returns what one turn used, together with the helper chats that it started."""
    before = turn.version.path_turns().filter(seq__lt=turn.seq).values_list("usage", flat=True).last()
    helpers_turns = Turn.objects.filter(session__in=turn.steps.exclude(helper=None).values("helper"))
    return sum(map(usage_of, helpers_turns), turn.usage - (before or Usage()))


def persons_turn(turn: Turn) -> Turn:
    """The turn itself or, in a helper chat, the turn from which it all started. No step starts a second opinion."""
    steps = Step.objects.select_related("turn__session")
    while turn.session.parent_id:
        step = steps.filter(helper=turn.session, turn__session=turn.session.parent_id).first()
        if step is None:
            break
        turn = step.turn
    return turn
