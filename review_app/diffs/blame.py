"""Why this line: replays what steps and commands did to a file, to find the step behind each hunk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from review_app.compare import CONTEXT, Hunk, compare
from review_app.diffs.ranges import FileDiff
from review_app.models import ChangeSet, FileWrite, SeenChange
from review_app.state import State
from review_app.storage import store


class Author(NamedTuple):
    """Later ones compare as greater."""

    at: datetime
    step_key: int


@dataclass(frozen=True)
class Origin:
    """Where a line of the replayed file comes from: the old side, or a change."""

    old_line: int | None = None
    author: Author | None = None


def steps_for(change_sets: Sequence[ChangeSet], file_diff: FileDiff) -> dict[int, int | None]:
    """For each hunk's index, the key of the last step that wrote part of it, or None if none did."""
    comparison = file_diff.comparison()
    if comparison is None or file_diff.sides is None:
        return {}
    old, new = file_diff.sides
    replay = Replay(old, len(file_diff.lines[0]))
    for author, content in _stages(change_sets, file_diff):
        replay.advance(author, content)
    replay.advance(None, new)
    return {index: replay.step_behind(hunk) for index, hunk in enumerate(comparison.hunks)}


class Replay:
    def __init__(self, content: bytes, line_count: int) -> None:
        self._content = content
        self._old_line_count = line_count
        self._origins = [Origin(old_line=index) for index in range(line_count)]
        self._removed_by: dict[int, Author | None] = {}
        self._only_steps = True

    def advance(self, author: Author | None, content: bytes) -> None:
        for hunk in reversed(compare(self._content, content).hunks):
            if author is None:
                self._only_steps = False
            for origin in self._origins[hunk.old_start : hunk.old_end]:
                if origin.old_line is not None:
                    self._removed_by[origin.old_line] = author
            self._origins[hunk.old_start : hunk.old_end] = [Origin(author=author)] * (hunk.new_end - hunk.new_start)
        self._content = content

    def step_behind(self, hunk: Hunk) -> int | None:
        margins = [0]
        if self._only_steps:
            # Among repeated lines, the replay and the comparison may place one change a little apart.
            margins += [CONTEXT, len(self._origins) + self._old_line_count]
        for margin in margins:
            old = range(hunk.old_start - margin, hunk.old_end + margin)
            new = range(max(hunk.new_start - margin, 0), hunk.new_end + margin)
            if author := self._last_author(old, new):
                return author.step_key
        return None

    def _last_author(self, old: range, new: range) -> Author | None:
        authors = [origin.author for origin in self._origins[new.start : new.stop]]
        if self._only_steps or not new:
            authors += [self._removed_by.get(index) for index in old]
        return max(filter(None, authors), default=None)


def _stages(change_sets: Sequence[ChangeSet], file_diff: FileDiff) -> Iterator[tuple[Author | None, bytes]]:
    """Each content that the file is known to have had, with who gave it, if a step did."""
    keys = [diff.key for diff in file_diff.as_recorded]
    writes = FileWrite.objects.filter(change_set__in=change_sets, key__in=keys)
    by_commands = SeenChange.objects.filter(change_set__in=change_sets, key__in=keys).exclude(command=None)
    changes: list[tuple[datetime, int | None, State, State]] = [
        *writes.values_list("created", "step_key", "before", "after"),
        *by_commands.values_list("created", "command__step_key", "before", "after"),
    ]
    for at, step_key, before, after in sorted(changes, key=lambda change: change[0]):
        contents = store.fetch_many(file_diff.owner_id, [before, after])
        if step_key is None or before.digest not in contents or after.digest not in contents:
            continue
        # A renamed file's lines live on through its deletion and its creation.
        if before.exists or not file_diff.halves:
            yield None, contents[before.digest]
        if after.exists or not file_diff.halves:
            yield Author(at, step_key), contents[after.digest]
