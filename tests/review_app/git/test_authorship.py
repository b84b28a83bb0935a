from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review_app.git.authorship import Revision, with_chats_changes
from review_app.line_merge import Overlap
from review_app.state import State

START = datetime(2026, 1, 1, tzinfo=UTC)


def lines(letters):
    return "".join(f"{letter}\n" for letter in letters).encode()


def to_commit(head, story, committed_after=None):
    """A story is a file's states, one letter a line. Each later one starts with who made it: `chat:` or `me:`."""
    first, *steps = story.split()
    contents = [lines(first), *(lines(step.partition(":")[2]) for step in steps)]
    states = [State.of(content, 0o100644) for content in contents]
    changes = [
        Revision(states[place], states[place + 1], step.startswith("chat"), START + timedelta(minutes=place + 1))
        for place, step in enumerate(steps)
    ]
    committed_at = committed_after and START + timedelta(minutes=committed_after)
    result = with_chats_changes(lines(head), changes, dict(zip(states, contents, strict=True)).get, committed_at)
    return result.decode().replace("\n", "")


@pytest.mark.parametrize(
    ("head", "story", "committed_after", "expected"),
    [
        pytest.param("abc", "Abc chat:AbC", None, "abC", id="mine before"),
        pytest.param("abc", "abc chat:abC me:AbC", None, "abC", id="mine after"),
        pytest.param("abc", "abc chat:Abc me:ABc chat:ABC", None, "AbC", id="mine between, on the next line"),
        pytest.param("a", "am chat:amx", None, "ax", id="both appended"),
        pytest.param("abc", "abc chat:AbC me:abC", None, "abC", id="I took one back"),
        pytest.param("abX", "Abc chat:AbX chat:AbY", 1, "abY", id="changed again after a commit"),
        pytest.param("abcx", "Abc chat:Abcx chat:Abc", 1, "abc", id="removed again after a commit"),
        pytest.param("axb", "ab chat:axb chat:axB", 1, "axB", id="changed beside a committed line"),
        pytest.param("abc", "Abc chat:abc chat:abC chat:AbC", None, "abC", id="mine stashed and popped"),
        pytest.param("aMc", "abc chat:aXc me:aMc chat:aYc", 1, "aYc", id="I committed an overlap"),
    ],
)
def test_only_the_chats_lines_are_taken(head, story, committed_after, expected):
    assert to_commit(head, story, committed_after) == expected


@pytest.mark.parametrize("story", ["aMc chat:aXc", "abc chat:aXc me:aMc", "abc chat:aXc me:aMc chat:aYc"])
def test_edits_to_one_line_overlap(story):
    with pytest.raises(Overlap):
        to_commit("abc", story)


def test_a_line_that_head_already_has_is_never_doubled():
    with pytest.raises(Overlap):
        to_commit("axb", "ab chat:axb chat:axB")


@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1, max_size=8, unique_by=lambda edit: edit[0]))
def test_edits_to_different_lines_in_any_order_never_give_a_wrong_file(edits):
    head = "a.b,c;d-e_f+g=h*i/j"
    now = list(head)
    expected = list(head)
    story = [head]
    for number, by_chat in edits:
        now[2 * number] = now[2 * number].upper()
        if by_chat:
            expected[2 * number] = now[2 * number]
        story.append(("chat:" if by_chat else "me:") + "".join(now))
    assert to_commit(head, " ".join(story)) == "".join(expected)
