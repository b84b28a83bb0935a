"""What all leases share: how long one lasts, and how blocking work renews it."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.conf import settings
from django.db import DatabaseError, connection
from django.utils import timezone

logger = logging.getLogger(__name__)
# So many times in the span of a lease, so that a few may be late.
RENEWALS = 5


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.ODA_LEASE_SECONDS)


def renewal_seconds() -> float:
    return float(settings.ODA_LEASE_SECONDS / RENEWALS)


@contextmanager
def renewing(renew: Callable[[], object]) -> Iterator[None]:
    """Calls `renew` on a thread of its own, at intervals, until the block ends."""
    ended = threading.Event()

    def keep_renewing() -> None:
        while not ended.wait(renewal_seconds()):
            try:
                renew()
            except DatabaseError as error:
                logger.warning("could not renew a lease: %s", error)
            finally:
                connection.close()

    threading.Thread(target=keep_renewing, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
