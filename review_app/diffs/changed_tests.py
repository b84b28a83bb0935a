"""Says which existing tests a change deletes or edits. New ones weaken nothing, so they are left out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from review_app.diffs.ranges import FileDiff
from review_app.models import Status

TEST_FILE = re.compile(
    r"(^|/)(tests?|specs?|__tests__|e2e)/|(^|/)(test_[^/]*|tests\.py|conftest\.py)$|[._-](test|spec)\.\w+$|Tests?\.\w+$"
)
TEST_NAME = re.compile(
    rb"^[ \t]*(?:(?:async )?def (test\w*)|func (Test\w+)"
    rb"|(?:it|test)[( ]['\"`](.{1,200}?)['\"`]"
    rb"|(?:#\[(?:\w+::)?test\]|@Test)\s+(?:\w+ ){1,3}(\w+)\()",
    re.MULTILINE,
)
# The tests in further files are not named, since each has to be read.
READ_FILES = 50


class ChangedTests(NamedTuple):
    deleted: list[str]
    """Whole files, and single tests."""
    edited: list[str]


def among(diffs: Sequence[FileDiff]) -> ChangedTests:
    found = ChangedTests([], [])
    for diff in diffs:
        if diff.status == Status.CREATED or not TEST_FILE.search(diff.old_name):
            continue
        if diff.status == Status.DELETED or not TEST_FILE.search(diff.name):
            found.deleted.append(diff.old_name)
        elif not diff.before.same_bytes(diff.after):
            found.edited.append(diff.name)
            if len(found.edited) <= READ_FILES:
                found.deleted.extend(f"{name} in {diff.name}" for name in _names_gone(diff))
    return found


def _names_gone(diff: FileDiff) -> list[str]:
    old, new = (dict.fromkeys(map(b"".join, TEST_NAME.findall(side))) for side in diff.sides or (b"", b""))
    return [name.decode(errors="replace") for name in old if name not in new]
