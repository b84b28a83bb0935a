"""Keeps and fetches file contents by their hash."""

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TypeVar

from django.conf import settings
from django.db.models import Min
from django.utils import timezone

from review_app.models import Blob, Hold, SafetyCopy
from review_app.state import State

T = TypeVar("T")
BATCH_BYTES = 16 * 1024 * 1024


def batches(items: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def batches_by_size(items: Iterable[T], size_of: Callable[[T], int], most: int = 200) -> Iterator[list[T]]:
    """For items whose contents are to be held in memory together."""
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size_of(item)
        if len(batch) == most or total >= BATCH_BYTES:
            yield batch
            batch = []
            total = 0
    if batch:
        yield batch


@contextmanager
def holding() -> Iterator[None]:
    """Nothing pinned inside this block is pruned before it ends; by then, rows must refer to what should stay."""
    hold = Hold.objects.create()
    try:
        yield
    finally:
        Hold.objects.filter(pk=hold.pk).delete()


def abandoned_holds_before() -> datetime:
    return timezone.now() - timedelta(minutes=10, seconds=settings.ODA_SNAPSHOT_SECONDS)


def horizon() -> datetime:
    """What was last pinned before this moment is needed only if a row refers to it. Read the rows afterwards."""
    now = timezone.now()
    oldest = Hold.objects.filter(created__gt=abandoned_holds_before()).aggregate(at=Min("created"))["at"]
    return min(now, oldest or now)


def pin(owner_id: int, digests: Iterable[str], kind: type[Blob | SafetyCopy] = Blob) -> set[str]:
    """Returns those that the store has."""
    found: set[str] = set()
    for batch in batches(sorted(digests)):
        blobs = kind.objects.filter(owner_id=owner_id, digest__in=batch)
        if blobs.update(pinned=timezone.now()):
            found.update(blobs.values_list("digest", flat=True))
    return found


def keep(owner_id: int, contents: dict[str, bytes]) -> None:
    """Stores contents under their digests. Call it inside `holding`."""
    blobs = []
    for digest in sorted(contents.keys() - pin(owner_id, contents)):
        data = zlib.compress(contents[digest], 1)
        blobs.append(Blob(owner_id=owner_id, digest=digest, stored_size=len(data), data=data))
    Blob.objects.bulk_create(blobs, ignore_conflicts=True)


def present(owner_id: int, digests: Iterable[str], kind: type[Blob | SafetyCopy] = Blob) -> set[str]:
    blobs = kind.objects.filter(owner_id=owner_id).values_list("digest", flat=True)
    return {digest for batch in batches(list(digests)) for digest in blobs.filter(digest__in=batch)}


def fetch_many(owner_id: int, states: Iterable[State]) -> dict[str, bytes]:
    """Contents by digest, for those that the store has. A file that did not exist reads as empty."""
    rows = Blob.objects.filter(owner_id=owner_id, digest__in={state.digest for state in states if state.exists})
    return {"": b""} | {digest: zlib.decompress(data) for digest, data in rows.values_list("digest", "data")}


def fetch(owner_id: int, state: State) -> bytes | None:
    return fetch_many(owner_id, [state]).get(state.digest)
