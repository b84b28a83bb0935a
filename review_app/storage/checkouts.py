"""A checkout's lease. Whoever rewrites many files at once holds it, so that nobody sees or changes them halfway."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from django.db.models import QuerySet
from django.utils import timezone

from review_app.errors import Code, Refusal
from review_app.leases import lease_end, renewing
from review_app.models import Checkout
from review_app.state import path_key
from review_app.waiting import wait_until

# Most holders need a fraction of a second, so the next one waits a little before it gives up.
PATIENCE_SECONDS = 5


class CheckoutInUse(Refusal):
    code = Code.CHECKOUT_IN_USE


@dataclass(frozen=True)
class CheckoutLease:
    checkout_id: int
    folder: Path
    token: uuid.UUID

    def row(self) -> QuerySet[Checkout]:
        return Checkout.objects.filter(pk=self.checkout_id, lease_token=self.token)

    def renew(self) -> None:
        self.row().filter(lease_until__gt=timezone.now()).update(lease_until=lease_end())

    def release(self) -> None:
        self.row().update(lease_token=None, lease_until=None, held_for="")

    def check(self) -> None:
        """Refuses if the lease has lapsed. A holder that slept past it, as a laptop does, must write nothing more."""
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
    with acquired(folder, purpose) as lease:
        mark = _current.set(lease)
        try:
            yield lease
        finally:
            _current.reset(mark)


@contextmanager
def acquired(folder: Path, purpose: str) -> Iterator[CheckoutLease]:
    """As `held`, for work that begins on one thread and ends on another. It cannot be nested."""
    checkout, _ = Checkout.objects.get_or_create(key=path_key(folder), defaults={"path": folder})
    lease = CheckoutLease(checkout.pk, folder, uuid.uuid4())
    if not wait_until(lambda: _try_to_take(lease, purpose), PATIENCE_SECONDS):
        holder = held_for(folder) or "another change"
        raise CheckoutInUse(f"This folder is in the middle of {holder}. Try again when that has finished.")
    try:
        with renewing(lease.renew):
            yield lease
    finally:
        lease.release()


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


def _try_to_take(lease: CheckoutLease, purpose: str) -> bool:
    free = Checkout.objects.filter(pk=lease.checkout_id).exclude(lease_until__gt=timezone.now())
    if not free.update(lease_token=lease.token, lease_until=lease_end(), held_for=purpose):
        return False
    if held_for(lease.folder, besides=lease.token):
        lease.release()
        return False
    return True
