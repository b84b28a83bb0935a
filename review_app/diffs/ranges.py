"""A file's change over one turn or several."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Literal

from django.db.models import QuerySet

from review_app.compare import Comparison, Hunk, compare, split_lines
from review_app.models import ChangedFile, ChangeSet, FileWrite, Kind, Restore
from review_app.recording import card
from review_app.state import digest
from review_app.storage import store
from review_app.storage.files import Missing

RETIRED = "The contents of this turn’s changes are no longer available"
Scope = Literal["turn", "turns", "restore", "commit"]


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
        change_set_ids: Sequence[int] = (),
    ) -> None:
        self.owner_id = owner_id
        self.scope = scope
        self.retired = retired
        self.changed_between = changed_between
        """It also holds a change that none of its turns made, most likely the person's own."""
        self.change_set_ids = change_set_ids
        self.contents = contents
        self.path = row.path
        self.name = row.name
        self.key = row.key
        self.status = row.status
        self.kind = row.kind
        self.before = row.before
        self.after = row.after
        self.added = row.added
        self.removed = row.removed
        self.timed_out = row.timed_out
        self.by_step = row.by_step
        self.renamed_from: Path | None = None
        self.old_name = row.name
        self.halves: tuple[FileDiff, ...] = ()
        """For a file that turns renamed: the deletion and the creation that they recorded."""
        self._hunks = row.hunks

    @property
    def as_recorded(self) -> tuple["FileDiff", ...]:
        """The two halves of a rename, or else this comparison alone."""
        return self.halves or (self,)

    def has_key(self, key: str | None) -> bool:
        return any(diff.key == key for diff in self.as_recorded)

    @property
    def fingerprint(self) -> str:
        """Changes whenever either side does, or the numbering of the hunks."""
        sides = [(state.git_mode, state.digest) for state in (self.before, self.after)]
        return digest(f"{self.key} {sides} {self.timed_out}".encode())[:32]

    @property
    def mode_change(self) -> tuple[int, int] | None:
        """As git's modes, such as (0o100644, 0o100755)."""
        if self.before.exists and self.after.exists and self.before.git_mode != self.after.git_mode:
            return self.before.git_mode, self.after.git_mode
        return None

    @property
    def has_contents(self) -> bool:
        """Whether Oda meant to keep both sides. `sides` says whether it did."""
        return not self.retired and self.kind in (Kind.TEXT, Kind.BINARY)

    @property
    def state(self) -> Literal["", "retired", "not-recorded"]:
        if self.retired:
            return "retired"
        return "not-recorded" if self.has_contents and self.sides is None else ""

    @cached_property
    def sides(self) -> tuple[bytes, bytes] | None:
        """The bytes before and after, if they are kept. A side that did not exist is empty."""
        if not self.has_contents:
            return None
        contents = self.contents or store.fetch_many(self.owner_id, [self.before, self.after])
        if self.before.digest not in contents or self.after.digest not in contents:
            return None
        return contents[self.before.digest], contents[self.after.digest]

    @cached_property
    def lines(self) -> tuple[list[bytes], list[bytes]]:
        old, new = self.sides or (b"", b"")
        return split_lines(old), split_lines(new)

    def comparison(self, *, ignore_whitespace: bool = False) -> Comparison | None:
        """None where lines cannot be compared."""
        return self._without_whitespace if ignore_whitespace else self._exact

    @cached_property
    def _exact(self) -> Comparison | None:
        if self.kind != Kind.TEXT or self.sides is None:
            return None
        if self._hunks is None:
            return compare(*self.sides)
        return Comparison([Hunk(*hunk) for hunk in self._hunks], self.timed_out)

    @cached_property
    def _without_whitespace(self) -> Comparison | None:
        if self.kind != Kind.TEXT or self.sides is None:
            return None
        return compare(*self.sides, ignore_whitespace=True)


def combined(change_sets: Sequence[ChangeSet]) -> list[FileDiff]:
    """Each file from before its first change to after its last, by path. Give the change sets oldest first."""
    diffs = _diffs(change_sets, ChangedFile.objects.all())
    return sorted(diffs, key=lambda diff: os.fsencode(diff.path))


def one(change_sets: Sequence[ChangeSet], key: str) -> FileDiff:
    """Raises Missing if these turns left no such file changed."""
    diffs = _diffs(change_sets, ChangedFile.objects.filter(key=key)) if key.isalnum() else []
    if not diffs:
        raise Missing("that file is not among these changes; choose another from the list")
    return diffs[0]


def with_contents(diffs: list[FileDiff]) -> Iterator[FileDiff]:
    """Fetches many files' contents in one query. It empties the list, to let go of each batch once that is used."""
    batches = list(store.batches_by_size(diffs, lambda diff: diff.before.size + diff.after.size))
    diffs.clear()
    while batches:
        batch = batches.pop(0)
        states = [state for diff in batch if diff.has_contents for state in (diff.before, diff.after)]
        contents = store.fetch_many(batch[0].owner_id, states)
        for diff in batch:
            diff.contents = contents
            yield diff


def _diffs(change_sets: Sequence[ChangeSet], rows: QuerySet[ChangedFile]) -> list[FileDiff]:
    if not change_sets:
        return []
    ids = [change_set.pk for change_set in change_sets]
    # Asked afresh, since pruning may have run since the caller loaded them.
    retired = set(ChangeSet.objects.filter(pk__in=ids, retired=True).values_list("pk", flat=True))
    histories = _rows_by_file(ids, rows)
    _add_restores(change_sets, histories)
    diffs = []
    for row in _net_rows(change_sets[-1], histories):
        history = histories[row.key]
        row.by_step = any(earlier.by_step for earlier in history)
        diff = FileDiff(
            change_sets[-1].owner_id,
            row,
            scope="turn" if len(ids) == 1 else "turns",
            retired=history[0].change_set_id in retired or history[-1].change_set_id in retired,
            changed_between=not all(earlier.after.same_bytes(later.before) for earlier, later in pairwise(history)),
            change_set_ids=ids,
        )
        diffs.append(diff)
    return diffs


def _rows_by_file(change_set_ids: list[int], rows: QuerySet[ChangedFile]) -> dict[str, list[ChangedFile]]:
    """The rows of each file, in the order of the change sets."""
    position = {pk: place for place, pk in enumerate(change_set_ids)}
    by_file = defaultdict(list)
    for row in sorted(rows.filter(change_set__in=change_set_ids), key=lambda row: position[row.change_set_id]):
        by_file[row.key].append(row)
    return by_file


def _add_restores(change_sets: Sequence[ChangeSet], histories: dict[str, list[ChangedFile]]) -> None:
    """Adds what restores did between the turns, so that a file which a rewind took back counts as unchanged."""
    if len(change_sets) < 2:
        return
    ended = {change_set.pk: change_set.finished or change_set.created for change_set in change_sets}
    writes = FileWrite.objects.filter(
        chat_key__in={change_set.chat_key for change_set in change_sets},
        landed__range=(min(ended.values()), max(ended.values())),
        restored_file__restore__kind__in=[Restore.Kind.RESTORE, Restore.Kind.USE, Restore.Kind.RECOVER],
    )
    for key, before, after, at in writes.order_by("-pk").values_list("key", "before", "after", "created"):
        history = histories.get(key, [])
        # The newest is added first, so each goes straight after the last card that came before it.
        earlier = [place for place, row in enumerate(history) if row.pk and ended[row.change_set_id] < at]
        if earlier:
            card_row = history[earlier[-1]]
            row = ChangedFile(change_set_id=card_row.change_set_id, path=card_row.path, before=before, after=after)
            history.insert(earlier[-1] + 1, row)


def _net_rows(last: ChangeSet, histories: dict[str, list[ChangedFile]]) -> list[ChangedFile]:
    """A file that several turns changed is compared anew, and is left out if it ended as it began."""
    once = [history[0] for history in histories.values() if len(history) == 1]
    repeated = {rows[0].path: (rows[0].before, rows[-1].after) for rows in histories.values() if len(rows) > 1}
    return [*once, *card.describe(last.owner_id, last.workspace, repeated)]
