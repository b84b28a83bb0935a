"""Keeps the lease of a turn, job or terminal, apart from the work itself, and cancels the work when it must end."""

import asyncio
import logging
from collections.abc import Coroutine
from datetime import timedelta
from typing import Any, TypeVar

from django.db import DatabaseError
from django.db.models import QuerySet

from review_app.leases import lease_end, renewal_seconds
from sessions_app.agents.protocol import Stopped
from sessions_app.executors import in_database
from sessions_app.models import Job, Terminal, Turn
from sessions_app.record import announce

T = TypeVar("T")
logger = logging.getLogger(__name__)
held_here: set[object] = set()
"""The tokens of work that is alive in this process, however late its renewals run."""


def held(row: Turn | Job | Terminal) -> QuerySet[Any]:
    """Selects the row, as long as the lease is still ours."""
    return type(row).objects.filter(pk=row.pk, lease_token=row.lease_token, state="running")


class LeaseKeeper:
    def __init__(self, row: Turn | Job | Terminal) -> None:
        self._row = row
        self._must_end = asyncio.Event()
        self.woken = asyncio.Event()

    async def __aenter__(self) -> "LeaseKeeper":
        held_here.add(self._row.lease_token)
        self._keeper = asyncio.create_task(self._keep())
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._keeper.cancel()
        held_here.discard(self._row.lease_token)

    def stop(self) -> None:
        self._must_end.set()

    async def until_stopped(self, work: Coroutine[Any, Any, T]) -> T:
        """Returns only once the work has wound down, however it ends."""
        task = asyncio.create_task(work)
        must_end = asyncio.create_task(self._must_end.wait())
        try:
            await asyncio.wait([task, must_end], return_when=asyncio.FIRST_COMPLETED)
        finally:
            must_end.cancel()
            task.cancel()
            await asyncio.wait([task])
        if task.cancelled():
            raise Stopped
        return task.result()

    async def _keep(self) -> None:
        async with announce.listening(announce.runners_of(self._row.session_id)) as subscription:
            while True:
                await subscription.take(min(announce.poll_seconds(), renewal_seconds()))
                try:
                    if not await in_database(self._renew):
                        self.stop()
                except DatabaseError as error:
                    logger.warning("could not renew a lease: %s", error)
                self.woken.set()
                self.woken = asyncio.Event()

    def _renew(self) -> bool:
        """Whether the work may go on. Work that must end keeps its lease while it winds down."""
        until = lease_end()
        if until - self._row.lease_until >= timedelta(seconds=renewal_seconds()):
            held(self._row).update(lease_until=until)
            self._row.lease_until = until
        return held(self._row).filter(stop_requested=False, session__owner__is_active=True).exists()
