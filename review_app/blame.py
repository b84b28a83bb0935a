"""Why this line: replays a file's journalled writes to find the step behind each hunk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from review_app import store
from review_app.compare import CONTEXT, compare
from review_app.models import ChangeSet, FileWrite

if TYPE_CHECKING:
    from review_app.ranges import FileDiff


@dataclass(frozen=True)
class Origin:
    old_line: int | None = None
    write: FileWrite | None = None


def steps_for(change_sets: Sequence[ChangeSet], file_diff: "FileDiff") -> dict[int, int | None]:
    """For each hunk's index, the key of the last file step that wrote part of it, or None if none did."""
    comparison = file_diff.comparison()
    if comparison is None or file_diff.sides is None:
        return {}
    content, final = file_diff.sides
    origins = [Origin(old_line=index) for index in range(len(file_diff.lines[0]))]
    removed_by: dict[int, FileWrite | None] = {}
    only_steps = True
    for write, following in _stages(change_sets, file_diff, final):
        for hunk in reversed(compare(content, following).hunks):
            only_steps = only_steps and write is not None
            replaced = origins[hunk.old_start : hunk.old_end]
            removed_by |= {origin.old_line: write for origin in replaced if origin.old_line is not None}
            origins[hunk.old_start : hunk.old_end] = [Origin(write=write)] * (hunk.new_end - hunk.new_start)
        content = following

    def last_step(old: range, new: range) -> int | None:
        writes = [origin.write for origin in origins[max(new.start, 0) : new.stop]]
        writes = writes if new and not only_steps else writes + [removed_by.get(index) for index in old]
        last = max(filter(None, writes), key=lambda write: write.pk, default=None)
        return last.step_key if last else None

    steps = {}
    for index, (old_start, old_end, new_start, new_end) in enumerate(comparison.hunks):
        # Among repeated lines, the replay and the comparison may place one change a little apart.
        for margin in (0, CONTEXT, len(origins) + len(file_diff.lines[0])) if only_steps else (0,):
            old, new = range(old_start - margin, old_end + margin), range(new_start - margin, new_end + margin)
            steps[index] = last_step(old, new)
            if steps[index] is not None:
                break
    return steps


def _stages(
    change_sets: Sequence[ChangeSet], file_diff: "FileDiff", final: bytes
) -> Iterator[tuple[FileWrite | None, bytes]]:
    """Each content that the file is known to have had, with the write that gave it, if one did."""
    for write in FileWrite.objects.filter(change_set__in=change_sets, key=file_diff.key):
        contents = store.fetch_many(file_diff.owner_id, [write.before, write.after])
        if write.before.digest in contents and write.after.digest in contents:
            yield None, contents[write.before.digest]
            yield write, contents[write.after.digest]
    yield None, final
