"""Chats that an earlier release indexed. Their old rows go on serving searches until new ones replace them."""

import asyncio
import logging
import time

from django.db import connection
from django.db.models import QuerySet
from django.db.models.expressions import RawSQL

from sessions_app.executors import in_thread
from sessions_app.history import index
from sessions_app.models import Session

logger = logging.getLogger(__name__)

SECONDS_AT_A_TIME = 0.05
SECONDS_AFTER_A_FAULT = 60


def among(chats: QuerySet[Session]) -> QuerySet[Session]:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM history_stale LIMIT 1")
        if cursor.fetchone() is None:
            return chats.none()
    return chats.filter(pk__in=RawSQL("SELECT chat FROM history_stale", []))


async def index_all_again() -> None:
    """Rests for as long as it works, so that turns and pages get their share. Ends once none is left."""
    while True:
        started = time.monotonic()
        try:
            if await in_thread(index_again, Session.objects.all(), SECONDS_AT_A_TIME):
                return
        except Exception:
            logger.exception("indexing older chats failed, and will be tried again")
            await asyncio.sleep(SECONDS_AFTER_A_FAULT)
        else:
            await asyncio.sleep(time.monotonic() - started)


def index_again(chats: QuerySet[Session], seconds: float) -> bool:
    """Works for about that long, from the most recently used chat down. Says whether all are done."""
    deadline = time.monotonic() + seconds
    done_seq = RawSQL("SELECT seq FROM history_stale WHERE chat = sessions_app_session.id", [])
    waiting = among(chats).annotate(done_seq=done_seq).order_by("-updated")
    while chat := waiting.values_list("pk", "owner_id", "done_seq", "last_seq").first():
        chat_id, owner_id, after, last_seq = chat
        reached = index.store_batch(chat_id, owner_id, after, last_seq)
        key = Session._meta.pk.get_db_prep_value(chat_id, connection)
        with connection.cursor() as cursor:
            if reached == last_seq:
                cursor.execute("DELETE FROM history_stale WHERE chat = %s", [key])
            elif reached:
                cursor.execute(
                    "UPDATE history_stale SET seq = %s WHERE chat = %s AND seq < %s", [reached, key, reached]
                )
        if time.monotonic() >= deadline:
            return False
    return True
