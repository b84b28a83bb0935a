"""The memory of which files the model has read, and of which of their lines it was not shown."""

from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from review_app.state import digest
from sessions_app.models import Read, Turn, Version

Lines = tuple[int, int]
"""The first and the last line of a stretch, from 1."""


@dataclass(frozen=True)
class Seen:
    digest: str
    """Of all that the file held."""
    unseen: list[Lines]

    @property
    def unseen_count(self) -> int:
        return sum(last - first + 1 for first, last in self.unseen)


def remember(turn: Turn, path: Path, seen: Seen) -> None:
    Read.objects.create(
        version_id=turn.version_id,
        seq=turn.seq,
        path_digest=digest(bytes(path)),
        content_digest=seen.digest,
        unseen=seen.unseen,
    )


def recall(turn: Turn, path: Path) -> Seen | None:
    """What the model last saw of the file. Its reads of different parts of the same bytes add up."""
    reads = _on_path(turn.version).filter(path_digest=digest(bytes(path)))
    rows = list(reads.values_list("content_digest", "unseen"))
    if not rows:
        return None
    latest_digest, _ = rows[-1]
    gaps = [unseen for content_digest, unseen in rows if content_digest == latest_digest]
    return Seen(latest_digest, reduce(_in_both, gaps))


def copy_to_branch(source: Version, branch: Version, *, before_seq: int) -> None:
    reads = list(_on_path(source).filter(seq__lt=before_seq))
    for read in reads:
        read.pk = None
        read.version = branch
    Read.objects.bulk_create(reads)


def forget_in_idle_chats() -> None:
    """Another process may be running a turn, which must not lose what it has just read."""
    running = Turn.objects.filter(state=Turn.State.RUNNING, lease_until__gt=timezone.now())
    Read.objects.exclude(Exists(running.filter(session=OuterRef("version__session")))).delete()


def _on_path(version: Version) -> QuerySet[Read]:
    """Oldest first. Reads that were made after a cut are not on the new version's path."""
    version_ids = [version.pk, *dict(version.lineage)]
    return Read.objects.filter(version.on_path(), version__in=version_ids).order_by("pk")


def _in_both(some: list[Lines], others: list[Lines]) -> list[Lines]:
    overlaps = []
    for first, last in some:
        for other_first, other_last in others:
            overlaps.append((max(first, other_first), min(last, other_last)))
    return [(first, last) for first, last in overlaps if first <= last]
