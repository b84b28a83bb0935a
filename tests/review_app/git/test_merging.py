import pytest

from review_app.git.merging import Conflict, FileContent, merge

NONE = FileContent()


def plain(content, permissions=0o644):
    return FileContent(0o100000 | permissions, content)


@pytest.mark.parametrize(
    ("base", "folder", "worktree", "expected"),
    [
        (plain(b"a"), plain(b"mine", 0o600), plain(b"a", 0o755), plain(b"mine", 0o700)),
        (plain(b"a"), plain(b"a", 0o755), plain(b"b"), plain(b"b", 0o755)),
        (plain(b"a\n"), plain(b"a\n"), plain(b"a\r\n"), plain(b"a\r\n")),
        (plain(b"a\n"), plain(b"a\r\n"), NONE, NONE),
        (plain(b"a"), NONE, NONE, NONE),
        (NONE, plain(b"\0"), plain(b"\0"), plain(b"\0")),
        (plain(b"a\nb\nc"), plain(b"\xe9\nb\nc"), plain(b"a\nb\nd"), plain(b"\xe9\nb\nd")),
    ],
)
def test_both_sides_survive(base, folder, worktree, expected):
    assert merge(base, folder, worktree) == expected


@pytest.mark.parametrize(
    ("base", "folder", "worktree", "reason"),
    [
        (plain(b"a"), plain(b"mine"), NONE, "deleted in the worktree"),
        (plain(b"a"), NONE, plain(b"b"), "missing from your folder"),
        (plain(b"\0a"), plain(b"\0b"), plain(b"\0c"), "binary"),
        (NONE, plain(b"mine\n"), plain(b"theirs\n"), "the same lines"),
        (plain(b"a"), plain(b"mine"), FileContent(0o120777, b"elsewhere"), "a link"),
    ],
)
def test_what_cannot_be_merged_is_a_conflict(base, folder, worktree, reason):
    conflict = merge(base, folder, worktree)
    assert isinstance(conflict, Conflict)
    assert reason in conflict.reason
