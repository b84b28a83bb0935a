"""Which reads count, and what an overwrite says of the lines that were not read."""

import pytest
from django.utils import timezone

from sessions_app.models import Read, Turn
from sessions_app.tools.files import reads
from sessions_app.tools.files.replacing import moved_by_replacing
from tests.support.restoring import runners_frozen

UNREAD = "without reading it first"
ROWS = [f"row {number}\n" for number in range(1, 3001)]


def overwrite(name, content="new\n"):
    return "write", {"file_path": name, "content": content}


def read(name, **window):
    return "read", {"file_path": name, **window}


def results_of_writes(turn):
    return [step.result for step in turn.steps.filter(tool="write").order_by("pk")]


def test_an_overwrite_says_how_many_unread_lines_went(chat, model, folder):
    for name in "abcde":
        (folder / name).write_text("".join(ROWS))
    grow = ("edit", {"file_path": "c", "old_string": "row 1\n", "new_string": "one\nmore\n"})
    model.will_call_all(
        *[read("a", limit=2), overwrite("a")],
        *[read("b"), read("b", offset=2001, limit=999), overwrite("b")],
        *[read("c", limit=2), grow, overwrite("c")],
        *[read("d"), read("d", offset=1500), overwrite("d")],
        *[read("e", limit=2), overwrite("e", "".join(ROWS[5:]))],
    )
    assert results_of_writes(chat.send("Go")) == [
        'Overwrote "a". That removed 2,998 lines that you had not read.',
        'Overwrote "b". That removed 1 line that you had not read.',
        'Overwrote "c". That removed 2,998 lines that you had not read.',
        'Overwrote "d".',
        'Overwrote "e". That removed 3 lines that you had not read.',
    ]


@pytest.mark.parametrize(
    ("old", "new", "moved"),
    [("c\n", "c\n+\n", [(1, 1), (6, 7)]), ("c\n", "", [(1, 1), (4, 5)]), ("x\n", "x\n+\n", [(1, 1), (7, 8)])],
)
def test_unread_lines_move_with_an_edit(old, new, moved):
    assert moved_by_replacing([(1, 1), (5, 6)], "a\nx\nc\nx\ne\nf\n", old, new) == moved


@pytest.mark.parametrize("way", ["edit", "branch"])
def test_reads_before_a_cut_count_while_the_bytes_match_and_later_ones_do_not(chat, model, folder, way):
    for name in ("kept", "restored", "changed", "later"):
        (folder / name).write_text("old\n")
    model.will_call_all(read("kept"), read("restored"), read("changed"))
    first = chat.send("Read")
    model.will_call_all(read("later"), overwrite("restored"))
    second = chat.send("Go on")
    (folder / "changed").write_text("mine\n")

    model.will_call_all(*map(overwrite, ["kept", "restored", "changed", "later"]))
    if way == "edit":
        turn = chat.edit(second, "Another way", restore=["restored"])
    else:
        (folder / "restored").write_text("old\n")
        turn = chat.branch(first).send("Another way")

    kept, restored, changed, later = results_of_writes(turn)
    assert (kept, restored) == ('Overwrote "kept".', 'Overwrote "restored".')
    assert "file changed since it was read" in changed
    assert UNREAD in later


def test_a_starting_server_clears_all_reads_but_those_of_running_turns(chat, make_chat, owner, model, folder):
    make_chat(owner, folder).call("read", file_path="README.md")
    model.will_call_all(read("README.md"))
    gate = model.will_hang()
    chat.start("Go")
    gate.wait()

    reads.forget_in_idle_chats()
    assert [row.version for row in Read.objects.all()] == [chat.version]

    with runners_frozen():
        Turn.objects.update(lease_until=timezone.now())
        reads.forget_in_idle_chats()
    assert not Read.objects.exists()
    gate.open()
