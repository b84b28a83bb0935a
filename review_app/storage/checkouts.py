"""A checkout's lease. Whoever rewrites many files at once holds it, so that nobody sees or changes them halfway."""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.utils import timezone

from review_app.errors import Code, Refusal
from review_app.models import Checkout
from review_app.state import path_key

log = logging.getLogger(__name__)

# Most holders need a fraction of a second, so the next one waits a little before it gives up.
PATIENCE_SECONDS = 5
POLL_SECONDS = 0.05
RENEWALS_A_LEASE = 5


class CheckoutInUse(Refusal):
    code = Code.CHECKOUT_IN_USE


@dataclass(frozen=True)
class CheckoutLease:
    checkout_id: int
    folder: Path
    token: uuid.UUID

    def row(self) -> QuerySet[Checkout]:
        return Checkout.objects.filter(pk=self.checkout_id, lease_token=self.token)

    def check(self) -> None:
        """A holder that slept past its lease, as a laptop does, must write nothing more."""
        if not self.row().filter(lease_until__gt=timezone.now()).exists():
            raise CheckoutInUse("Oda was paused for so long that it gave up its hold on the folder. Try again.")


_current: ContextVar[CheckoutLease | None] = ContextVar("checkout_lease", default=None)


@contextmanager
def held(folder: Path, purpose: str) -> Iterator[CheckoutLease]:
    """Holds the checkout alone. A caller that holds it already goes on under the same lease."""
    outer = _current.get()
    if outer and outer.folder == folder:
        yield outer
        return
    lease = _acquire(folder, purpose)
    released = threading.Event()
    threading.Thread(target=_keep_renewing, args=[lease, released], daemon=True).start()
    mark = _current.set(lease)
    try:
        yield lease
    finally:
        _current.reset(mark)
        released.set()
        _release(lease)


def current_token() -> uuid.UUID | None:
    lease = _current.get()
    return lease.token if lease else None


def held_for(folder: Path, *, besides: uuid.UUID | None = None) -> str:
    """Why the folder, or one inside or around it, is held; empty if it is not."""
    for path, token, purpose in live_leases().values_list("path", "lease_token", "held_for"):
        if token != besides and overlap(path, folder):
            return str(purpose)
    return ""


def live_leases() -> QuerySet[Checkout]:
    return Checkout.objects.filter(lease_until__gt=timezone.now())


def overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)


def _acquire(folder: Path, purpose: str) -> CheckoutLease:
    checkout, _ = Checkout.objects.get_or_create(key=path_key(folder), defaults={"path": folder})
    lease = CheckoutLease(checkout.pk, folder, uuid.uuid4())
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not _try_to_take(lease, purpose):
        if time.monotonic() > deadline:
            holder = held_for(folder) or "another change"
            raise CheckoutInUse(f"This folder is in the middle of {holder}. Try again when that has finished.")
        time.sleep(POLL_SECONDS)
    return lease


def _try_to_take(lease: CheckoutLease, purpose: str) -> bool:
    free = Checkout.objects.filter(pk=lease.checkout_id).exclude(lease_until__gt=timezone.now())
    if not free.update(lease_token=lease.token, lease_until=_lease_end(), held_for=purpose):
        return False
    if held_for(lease.folder, besides=lease.token):
        _release(lease)
        return False
    return True


def _release(lease: CheckoutLease) -> None:
    lease.row().update(lease_token=None, lease_until=None, held_for="")


def _keep_renewing(lease: CheckoutLease, released: threading.Event) -> None:
    while not released.wait(settings.ODA_LEASE_SECONDS / RENEWALS_A_LEASE):
        try:
            lease.row().filter(lease_until__gt=timezone.now()).update(lease_until=_lease_end())
        except DatabaseError as error:
            log.warning("could not renew the lease on %s: %s", lease.folder, error)
        finally:
            connection.close()


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.ODA_LEASE_SECONDS)
