"""What a comparison says in words, because its rows cannot show it."""

from collections.abc import Iterator

from django.conf import settings

from review_app.models import Kind, Status
from review_app.ranges import RETIRED, FileDiff
from review_app.render.layout import lay_out

BY_STATUS: dict[tuple[str, str], str] = {
    ("turn", Status.CREATED): "Created in this turn",
    ("turn", Status.DELETED): "Deleted in this turn",
    ("turns", Status.CREATED): "Created in these turns",
    ("turns", Status.DELETED): "Deleted in these turns",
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
    return [RETIRED] if file_diff.retired else list(_notices(file_diff, ignore_whitespace))


def _notices(diff: FileDiff, ignore_whitespace: bool) -> Iterator[str]:
    if (diff.scope, diff.status) in BY_STATUS:
        yield BY_STATUS[diff.scope, diff.status]
    if diff.changed_between:
        yield "Also changed between these turns, not by Oda’s steps; those edits are included here"
    if diff.mode_change:
        yield f"Mode changed from {MODES[diff.mode_change[0]]} to {MODES[diff.mode_change[1]]}"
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
    if lay_out(comparison.hunks, len(diff.lines[0]), split=True)[1]:
        yield f"Showing the first {settings.ODA_REVIEW_LINES} lines"


def _invisible_changes(diff: FileDiff, old: bytes, new: bytes) -> Iterator[str]:
    was, now = _line_endings(old), _line_endings(new)
    if was and now and was != now:
        yield f"Line endings changed from {was} to {now}"
    elif was == now == "mixed" and _an_ending_changed(diff):
        yield "Some line endings changed between LF and CRLF"
    if old.endswith(b"\n") != new.endswith(b"\n"):
        yield "Final newline added" if new.endswith(b"\n") else "Final newline removed"
    if old.startswith(BOM) != new.startswith(BOM):
        yield "Byte order mark added" if new.startswith(BOM) else "Byte order mark removed"


def _line_endings(content: bytes) -> str:
    every, crlf = content.count(b"\n"), content.count(b"\r\n")
    return "" if not every else "LF" if not crlf else "CRLF" if crlf == every else "mixed"


def _an_ending_changed(diff: FileDiff) -> bool:
    (old, new), comparison = diff.lines, diff.comparison()
    return any(
        was.endswith(b"\r\n") != now.endswith(b"\r\n") and was.rstrip(b"\r\n") == now.rstrip(b"\r\n")
        for hunk in (comparison.hunks if comparison else [])
        for was, now in zip(old[hunk.old_start : hunk.old_end], new[hunk.new_start : hunk.new_end], strict=False)
    )
