import os

import pytest

from review_app.diffs import patch, ranges
from review_app.errors import Refusal
from review_app.models import Restore
from review_app.recording import retention
from review_app.restoring import restore, revert
from tests.review_app.chat import GIT, numbered
from tests.support.git import git


@pytest.fixture
def diff(chat):
    return chat.diff_of("f", numbered(20), numbered(20, n5="five", n15="fifteen"))


def test_hunk_reverts_after_later_edits_moved_it_and_can_be_undone(chat, folder, diff):
    edited = numbered(20, n1="a\nb\nc", n5="five", n14="next door", n15="fifteen")
    (folder / "f").write_bytes(edited)
    done = chat.revert(diff, 1)
    assert (folder / "f").read_bytes() == numbered(20, n1="a\nb\nc", n5="five", n14="next door")
    assert (done.kind, done.report().restored, revert.marks(chat.key, diff, chat.access).hunks) == (
        "revert",
        ["f"],
        {1},
    )
    restore.undo(done, chat.access, GIT)
    assert ((folder / "f").read_bytes(), revert.marks(chat.key, diff, chat.access).hunks) == (edited, set())


@pytest.mark.parametrize("hunk", [0, None])
def test_conflict_writes_nothing(chat, folder, diff, hunk):
    (folder / "f").write_bytes(numbered(20, n5="mine", n15="fifteen"))
    with pytest.raises(Refusal, match='cannot revert "f": these lines were changed again'):
        chat.revert(diff, hunk)
    assert not Restore.objects.exists()


def test_file_revert_keeps_later_edits_elsewhere(chat, folder, diff):
    chat.revert(diff, 0)
    (folder / "f").write_bytes(numbered(20, n10="mine", n15="fifteen"))
    chat.revert(diff)
    assert (folder / "f").read_bytes() == numbered(20, n10="mine")


def test_second_click_does_not_remove_a_lookalike_line(chat, folder):
    diff = chat.diff_of("f", b"a\nx\nx\nb\n", b"a\nx\nx\nx\nb\n")
    chat.revert(diff, 0)
    (folder / "f").write_bytes(b"top\na\nx\nx\nb\n")
    with pytest.raises(Refusal, match="already been reverted"):
        chat.revert(diff, 0)


def test_revert_never_joins_two_lines(chat, folder):
    diff = chat.diff_of("f", b"a\nb", b"a\nc\n")
    (folder / "f").write_bytes(b"a\nc\nmine\n")
    with pytest.raises(Refusal, match="changed again"):
        chat.revert(diff, 0)


def test_created_deleted_binary_and_executable_files_revert_whole(chat, folder):
    (folder / "a.bin").write_bytes(b"\0old")
    with chat.turn():
        (folder / "a.bin").write_bytes(b"\0new")
        (folder / "a.bin").chmod(0o755)
        (folder / "README.md").unlink()
        (folder / "new.txt").write_text("x\n")
    for diff in ranges.combined(chat.turns):
        chat.revert(diff, 0 if diff.kind == "text" else None)
    assert (chat.plan(), (folder / "a.bin").read_bytes()) == ([], b"\0old")


def test_created_file_that_the_person_added_to_is_not_deleted(chat, folder):
    chat.turn_writing({"new.txt": b"x\n"})
    (folder / "new.txt").write_text("x\nmine\n")
    with pytest.raises(Refusal, match="changed again"):
        chat.revert(ranges.combined(chat.turns)[0], 0)


def test_unknown_hunk_and_retired_content_are_refused(chat, diff):
    with pytest.raises(Refusal, match="no such change"):
        chat.revert(diff, -1)
    retention.retire(chat.turns)
    with pytest.raises(Refusal, match=ranges.RETIRED):
        chat.revert(ranges.one(chat.turns, diff.key))


def test_marks_follow_the_disk_in_a_turn_and_in_a_range(chat, folder, diff):
    chat.turn_writing({"g.bin": b"\0"})
    in_range, binary = ranges.combined(chat.turns)
    chat.revert(diff, 0)
    chat.revert(binary)
    assert [revert.marks(chat.key, shown, chat.access).hunks for shown in (diff, in_range)] == [{0}, {0}]
    assert revert.marks(chat.key, binary, chat.access).whole_file
    chat.turn_writing({"f": numbered(20, n5="five", n10="ten"), "g.bin": b"\0"})
    assert revert.marks(chat.key, diff, chat.access).hunks == {1}
    assert not revert.marks(chat.key, binary, chat.access).whole_file
    chat.revert(diff, 0)
    assert (folder / "f").read_bytes() == numbered(20, n10="ten")


def test_a_patch_leaves_out_what_was_reverted_but_not_what_was_rewound(chat, folder, diff):
    chat.revert(diff, 0)
    chat.rewind(everything=True)
    built = patch.build(chat.turns, revert.marks_for_patch(chat.key, chat.access))
    git(folder, "apply", stdin=built.data)
    assert (folder / "f").read_bytes() == numbered(20, n15="fifteen")
    assert [name for name, _ in built.left_out] == ["f"]


def test_reverting_created_files_takes_the_folders_that_were_made_for_them(chat, folder):
    (folder / "mine").mkdir()
    with chat.turn():
        chat.write("mine/new/a", b"a")
        chat.write("mine/new/b", b"b")
        with chat.command():
            (folder / "built/deep").mkdir(parents=True)
            (folder / "built/deep/c").touch()
    for created in ranges.combined(chat.turns):
        chat.revert(created)
    assert (sorted(os.listdir(folder)), os.listdir(folder / "mine")) == ([".git", "README.md", "mine"], [])
