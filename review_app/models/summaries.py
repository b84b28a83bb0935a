"""The counts and the first names of a restore's report. It stays small, however many files the restore had."""

from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from review_app.models.restores import ODAS_OWN, Restore, RestoredFile
from review_app.state import ABSENT


@dataclass(frozen=True)
class Part:
    """The files that one thing happened to."""

    count: int
    first: list[RestoredFile]

    @property
    def unlisted(self) -> int:
        return self.count - len(self.first)


@dataclass(frozen=True)
class Summary:
    restored: Part
    deleted: Part
    in_git: Part
    """What was put back of git's state."""
    skipped: Part
    """Each has `made_up_for`, which is true once a later restore has put it back."""
    failed: int
    """How many of the skipped files were meant to be written."""
    left_to_oda: int
    """How many of the skipped files only Oda had changed, and are still to be put back."""

    @property
    def files_written(self) -> int:
        return self.restored.count + self.deleted.count

    @property
    def written(self) -> int:
        return self.files_written + self.in_git.count


def summarise(restore: Restore, *, of_undo: bool, names: int, names_copies: bool = True) -> Summary:
    later = RestoredFile.objects.filter(follows=OuterRef("pk"), written=True, undone=False)
    files = restore.listed_files.annotate(made_up_for=Exists(later))
    if of_undo:
        files = files.filter(written=True)
        done = Q(undone=True)
        is_deletion = Q(seen=ABSENT)
        meant = Q()
    else:
        done = Q(written=True)
        is_deletion = Q(target=ABSENT)
        meant = Q(chosen=True)
    only_odas = Q(written=False, made_up_for=False, consent__in=ODAS_OWN)
    is_file = Q(git_part="")
    conditions = {
        "restored": done & ~is_deletion & is_file,
        "deleted": done & is_deletion & is_file,
        "in_git": done & ~is_file,
        "skipped": ~done,
        "failed": ~done & meant,
        "left_to_oda": only_odas,
    }
    counts = files.aggregate(**{name: Count("pk", filter=condition) for name, condition in conditions.items()})

    def part(name: str, rows: QuerySet[RestoredFile]) -> Part:
        if not names_copies:
            rows = rows.filter(is_safety_copy=False)
        return Part(counts[name], list(rows.filter(conditions[name])[:names]) if counts[name] else [])

    return Summary(
        part("restored", files),
        part("deleted", files),
        part("in_git", files),
        part("skipped", files.order_by("-chosen", "path")),
        counts["failed"],
        counts["left_to_oda"],
    )
