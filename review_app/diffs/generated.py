"""Tells the files that a tool wrote, which a review starts with folded."""

import re

from review_app.diffs.ranges import FileDiff

LOCK_FILE = re.compile(
    r".+[.-]lock(\.(json|ya?ml|hcl))?|.+\.lock(b|file)|npm-shrinkwrap\.json|go\.sum|package\.resolved"
)
GENERATED_NAME = re.compile(r".+(\.min\.(js|css)|\.(js|css)\.map|_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h)|\.g\.dart)")
GENERATED_MARK = re.compile(rb"@generated\b|generated\b.{0,120}\bdo not (edit|modify)", re.IGNORECASE)
MARK_WITHIN_BYTES = 500


def is_lock_file(diff: FileDiff) -> bool:
    return LOCK_FILE.fullmatch(diff.path.name.casefold()) is not None


def reason_to_fold(diff: FileDiff) -> str:
    """Return "Lock file" or "Generated file", or "" for a file that a person would read."""
    if diff.comparison() is None or diff.sides is None:
        return ""
    if is_lock_file(diff):
        return "Lock file"
    # On both sides, so that a change cannot hide itself by adding the mark.
    is_marked = all(GENERATED_MARK.search(side[:MARK_WITHIN_BYTES]) for side in diff.sides if side)
    if GENERATED_NAME.fullmatch(diff.path.name) or (is_marked and any(diff.sides)):
        return "Generated file"
    return ""
