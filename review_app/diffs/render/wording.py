"""What a comparison says in words, because its rows cannot show it."""

from collections.abc import Iterator

from django.conf import settings

from review_app.diffs.ranges import RETIRED, FileDiff
from review_app.diffs.render.layout import lay_out
from review_app.models import Kind, Status
from review_app.state import DISSOLVED

BY_STATUS: dict[tuple[str, str], str] = {
    ("turn", Status.CREATED): "Created in this turn",
    ("turn", Status.DELETED): "Deleted in this turn",
    ("turns", Status.CREATED): "Created in these turns",
    ("turns", Status.DELETED): "Deleted in these turns",
    ("commit", Status.CREATED): "New file",
    ("commit", Status.DELETED): "Deleted file",
    ("restore", Status.CREATED): "This file will be brought back",
    ("restore", Status.DELETED): "This file will be deleted",
}
BY_KIND: dict[str, str] = {
    Kind.BINARY: "Binary file; changes cannot be shown",
    Kind.TOO_LARGE: "File too large; changes cannot be shown",
    Kind.REPOSITORY: "Nested repository; changes inside it are not recorded",
}
MODES = {
    0o100644: "a regular file",
    0o100755: "an executable file",
    0o120000: "a symbolic link",
    0o160000: "a nested repository",
}
BOM = b"\xef\xbb\xbf"


def notices(file_diff: FileDiff, *, ignore_whitespace: bool = False) -> list[str]:
    if file_diff.retired:
        return [RETIRED]
    return list(_notices(file_diff, ignore_whitespace))


def _notices(diff: FileDiff, ignore_whitespace: bool) -> Iterator[str]:
    if (diff.scope, diff.status) in BY_STATUS:
        yield BY_STATUS[diff.scope, diff.status]
    if diff.renamed_from:
        yield f"Renamed from {diff.old_name}"
    if diff.after == DISSOLVED:
        yield "Its git folder was removed; its files are still there"
    if diff.changed_between:
        yield "Also changed between these turns, not by Oda’s steps; those edits are included here"
    if diff.mode_change:
        old_mode, new_mode = diff.mode_change
        yield f"Mode changed from {MODES[old_mode]} to {MODES[new_mode]}"
    elif diff.before.is_link or diff.after.is_link:
        yield "Symbolic link; the line shown is its target"
    if diff.kind in BY_KIND:
        yield BY_KIND[diff.kind]
        return
    comparison = diff.comparison(ignore_whitespace=ignore_whitespace)
    if comparison is None or diff.sides is None:
        yield "The contents of this file were not recorded; changes cannot be shown"
        return
    old, new = diff.sides
    if old == new:
        yield "Both sides hold the same lines" if diff.status == Status.MODIFIED else "The file is empty"
    elif not comparison.hunks:
        yield "Only whitespace changed"
    if comparison.timed_out:
        yield "Line comparison timed out; shown as a whole-file replacement"
    if old and new and diff.before.is_file and diff.after.is_file:
        yield from _invisible_changes(diff, old, new)
    old_lines, _ = diff.lines
    if lay_out(comparison.hunks, len(old_lines), split=True).truncated:
        yield f"Showing the first {settings.ODA_REVIEW_LINES} lines"


def _invisible_changes(diff: FileDiff, old: bytes, new: bytes) -> Iterator[str]:
    was = _line_endings(old)
    now = _line_endings(new)
    if was and now and was != now:
        yield f"Line endings changed from {was} to {now}"
    elif was == now == "mixed" and _an_ending_changed(diff):
        yield "Some line endings changed between LF and CRLF"
    if old.endswith(b"\n") != new.endswith(b"\n"):
        yield "Final newline added" if new.endswith(b"\n") else "Final newline removed"
    if old.startswith(BOM) != new.startswith(BOM):
        yield "Byte order mark added" if new.startswith(BOM) else "Byte order mark removed"


def _line_endings(content: bytes) -> str:
    """Empty for a text that has none."""
    endings = content.count(b"\n")
    crlf_endings = content.count(b"\r\n")
    if not endings:
        return ""
    if not crlf_endings:
        return "LF"
    if crlf_endings == endings:
        return "CRLF"
    return "mixed"


def _an_ending_changed(diff: FileDiff) -> bool:
    comparison = diff.comparison()
    if comparison is None:
        return False
    old_lines, new_lines = diff.lines
    for hunk in comparison.hunks:
        removed = old_lines[hunk.old_start : hunk.old_end]
        added = new_lines[hunk.new_start : hunk.new_end]
        if any(map(_differ_only_in_ending, removed, added)):
            return True
    return False


def _differ_only_in_ending(was: bytes, now: bytes) -> bool:
    has_same_text = was.rstrip(b"\r\n") == now.rstrip(b"\r\n")
    return has_same_text and was.endswith(b"\r\n") != now.endswith(b"\r\n")
