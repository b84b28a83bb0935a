import pytest

from review_app.diffs import blame, ranges
from review_app.storage.files import Missing
from tests.review_app.chat import numbered


def test_range_runs_from_first_before_to_last_after_and_drops_what_came_back(chat):
    chat.turn_writing({"a": b"1\n", "README.md": b"other\n"})
    chat.turn_writing({"a": b"1\n2\n", "README.md": b"# Sample\n"})
    (whole,) = ranges.combined(chat.turns)
    assert (whole.name, whole.status, whole.added, whole.sides) == ("a", "created", 2, (b"", b"1\n2\n"))
    last = ranges.one(chat.turns[1:], whole.key)
    assert (last.status, last.added) == ("modified", 1)
    assert last.fingerprint != whole.fingerprint == ranges.one(chat.turns, whole.key).fingerprint
    with pytest.raises(Missing):
        ranges.one(chat.turns, "no\0such")


def test_each_hunk_names_the_step_that_wrote_it_or_none(chat, folder):
    (folder / "f").write_bytes(numbered(30))
    with chat.turn():
        first = chat.write("f", numbered(30, n20="step\none"))
        (folder / "f").write_bytes(numbered(30, n10="command", n20="step\none"))
    with chat.turn():
        second = chat.write("f", numbered(30, n10="command", n20="step\none").removeprefix(b"1\n"))
    assert blame.steps_for(chat.turns, ranges.combined(chat.turns)[0]) == {0: second, 1: None, 2: first}
