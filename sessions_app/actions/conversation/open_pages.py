"""Keeps track of whether a chat is open in any of its owner's tabs."""

from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from django.db.models import Max
from django.utils import timezone

from review_app.errors import Refusal
from sessions_app import record
from sessions_app.models import Session


def mark(chat_id: UUID, page_id: UUID, open_for: timedelta) -> None:
    """Notes that a page stays open for so long. With no time at all, it has closed."""
    chat = Session(pk=chat_id)
    with suppress(Refusal), record.locked(chat):  # The chat may have been deleted.
        now = timezone.now()
        chat.open_pages.update_or_create(pk=page_id, defaults={"until": now + open_for})
        chat.open_pages.filter(until__lte=now).delete()
        latest = chat.open_pages.aggregate(until=Max("until", default=now))["until"]
        Session.objects.filter(pk=chat_id).update(open_until=latest)
