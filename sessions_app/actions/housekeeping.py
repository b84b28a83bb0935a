"""What nobody asks for: closing abandoned work, starting what is due, and the daily pruning. Any process may do it."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from django.db.models import Q
from django.utils import timezone

from review_app import retention
from review_app.errors import Refusal
from sessions_app.actions import announce, attachments, closing, dispatch, jobs, leases, record, turns
from sessions_app.models import Job, Reminder, Turn
from sessions_app.threads import in_thread

logger = logging.getLogger(__name__)
DAY = 24 * 3600
FIRST_PRUNE_SECONDS = 60


async def keep_sweeping() -> None:
    await _repeat(sweep, first=0, every=announce.poll_seconds)


async def keep_pruning() -> None:
    await _repeat(_prune, first=FIRST_PRUNE_SECONDS, every=lambda: DAY)


async def _repeat(chore: Callable[[], None], *, first: float, every: Callable[[], float]) -> None:
    await asyncio.sleep(first)
    while True:
        try:
            await in_thread(chore)
        except Exception:
            logger.exception("housekeeping failed, and will run again")
        await asyncio.sleep(every())


def sweep() -> None:
    close_lapsed()
    for turn in Turn.objects.filter(state=Turn.State.RUNNING, claimed=False):
        _start_or_stop(turn)
    for reminder in Reminder.objects.filter(due__lte=timezone.now()).select_related("version__session").order_by("due"):
        # It stays due while the chat is busy, or its model or folder is missing.
        with suppress(Refusal):
            _deliver(reminder)


def close_lapsed() -> None:
    lapsed = Q(state="running", lease_until__lt=timezone.now())
    for turn in Turn.objects.filter(lapsed, claimed=True):
        if turn.lease_token not in leases.held_here:
            closing.close_abandoned(turn)
    for job in Job.objects.filter(lapsed):
        if job.lease_token not in leases.held_here:
            jobs.close(job, Job.State.LOST, "Oda was interrupted while it ran.")


def _start_or_stop(turn: Turn) -> None:
    if not turn.stop_requested:
        dispatch.start(turn.pk)
    elif Turn.objects.filter(pk=turn.pk, claimed=False).update(claimed=True):
        closing.record_changes(turn, journal_only=True)
        closing.close(turn, Turn.State.STOPPED)


def _deliver(reminder: Reminder) -> None:
    chat = reminder.version.session
    with record.locked(chat):
        turns.require_idle(chat, "a reminder")
        if chat.owner.is_active and Reminder.objects.filter(pk=reminder.pk).delete()[0]:
            turns.open_turn(chat, reminder.version, record.message(reminder.message, kind=Turn.Kind.REMINDER))


def _prune() -> None:
    retention.prune()
    attachments.discard_unsent()
