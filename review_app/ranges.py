"""A file's change over one turn or several."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Literal

from django.db.models import QuerySet

from review_app import card, store
from review_app.blame import steps_for
from review_app.compare import Comparison, Hunk, compare, split_lines
from review_app.files import Missing
from review_app.models import ChangedFile, ChangeSet, Kind
from review_app.state import digest

__all__ = ["RETIRED", "FileDiff", "combined", "one", "steps_for"]

RETIRED = "The contents of this turn’s changes are no longer available"
Scope = Literal["turn", "turns", "restore"]


class FileDiff:
    """What a list of files needs is at hand; contents are fetched when first asked for."""

    def __init__(
        self,
        owner_id: int,
        row: ChangedFile,
        *,
        scope: Scope,
        retired: bool = False,
        changed_between: bool = False,
        contents: dict[str, bytes] | None = None,
    ) -> None:
        self.owner_id, self.scope, self.retired = owner_id, scope, retired
        self.changed_between = changed_between
        """It also holds a change that none of its turns made, most likely the person's own."""
        self.path, self.name, self.key = row.path, row.name, row.key
        self.status, self.kind = row.status, row.kind
        self.before, self.after = row.before, row.after
        self.added, self.removed, self.timed_out = row.added, row.removed, row.timed_out
        self._hunks, self._contents = row.hunks, contents

    @property
    def fingerprint(self) -> str:
        """Changes whenever either side does, or the numbering of the hunks."""
        sides = [(state.git_mode, state.digest) for state in (self.before, self.after)]
        return digest(f"{self.key} {sides} {self.timed_out}".encode())[:32]

    @property
    def mode_change(self) -> tuple[int, int] | None:
        """As git's modes, such as (0o100644, 0o100755)."""
        modes = self.before.git_mode, self.after.git_mode
        return modes if all(modes) and modes[0] != modes[1] else None

    @property
    def state(self) -> Literal["", "retired", "not-recorded"]:
        if self.retired:
            return "retired"
        return "not-recorded" if self.kind in (Kind.TEXT, Kind.BINARY) and self.sides is None else ""

    @cached_property
    def sides(self) -> tuple[bytes, bytes] | None:
        """The bytes before and after, if they are kept. A side that did not exist is empty."""
        if self.retired or self.kind not in (Kind.TEXT, Kind.BINARY):
            return None
        contents = self._contents or store.fetch_many(self.owner_id, [self.before, self.after])
        old, new = contents.get(self.before.digest), contents.get(self.after.digest)
        return None if old is None or new is None else (old, new)

    @cached_property
    def lines(self) -> tuple[list[bytes], list[bytes]]:
        old, new = self.sides or (b"", b"")
        return split_lines(old), split_lines(new)

    def comparison(self, *, ignore_whitespace: bool = False) -> Comparison | None:
        """None where lines cannot be compared."""
        return self._loose if ignore_whitespace else self._exact

    @cached_property
    def _exact(self) -> Comparison | None:
        if self.kind != Kind.TEXT or self.sides is None:
            return None
        if self._hunks is None:
            return compare(*self.sides)
        return Comparison([Hunk(*hunk) for hunk in self._hunks], self.timed_out)

    @cached_property
    def _loose(self) -> Comparison | None:
        return compare(*self.sides, ignore_whitespace=True) if self.kind == Kind.TEXT and self.sides else None


def combined(change_sets: Sequence[ChangeSet]) -> list[FileDiff]:
    """Each file from before its first change to after its last, in card order. Give the change sets oldest first."""
    return _diffs(change_sets, ChangedFile.objects.all())


def one(change_sets: Sequence[ChangeSet], key: str) -> FileDiff:
    """Raises Missing if these turns left no such file changed."""
    diffs = _diffs(change_sets, ChangedFile.objects.filter(key=key)) if key.isalnum() else []
    if not diffs:
        raise Missing("that file is not among these changes; choose another from the list")
    return diffs[0]


def histories(change_sets: Sequence[ChangeSet], rows: QuerySet[ChangedFile]) -> list[list[ChangedFile]]:
    """The rows of each file, in the order of `change_sets`."""
    turns = {change_set.pk: (position, change_set) for position, change_set in enumerate(change_sets)}
    by_file = defaultdict(list)
    for row in rows.filter(change_set__in=list(turns)):
        row.change_set = turns[row.change_set_id][1]
        by_file[row.key].append(row)
    return [sorted(history, key=lambda row: turns[row.change_set_id][0]) for history in by_file.values()]


def retired_among(change_sets: Sequence[ChangeSet]) -> set[int]:
    """Asked afresh, since pruning may have run since the caller loaded them."""
    rows = ChangeSet.objects.filter(pk__in=[change_set.pk for change_set in change_sets], retired=True)
    return set(rows.values_list("pk", flat=True))


def _diffs(change_sets: Sequence[ChangeSet], rows: QuerySet[ChangedFile]) -> list[FileDiff]:
    scope: Scope = "turn" if len(change_sets) == 1 else "turns"
    retired = retired_among(change_sets)
    diffs = []
    for history in histories(change_sets, rows):
        first, last = history[0], history[-1]
        turn = last.change_set
        if first is last:
            spans = [first]
        else:
            spans = list(card.describe(turn.owner_id, turn.workspace, {first.path: (first.before, last.after)}))
        gone = not retired.isdisjoint({first.change_set_id, last.change_set_id})
        between = not all(earlier.after.same_bytes(later.before) for earlier, later in pairwise(history))
        diffs += [FileDiff(turn.owner_id, row, scope=scope, retired=gone, changed_between=between) for row in spans]
    return diffs
