import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from review_app.line_merge import Overlap, merge

LABELS = (b"mine", b"yours")
EDITS = st.sampled_from(["keep", "keep", "replace", "delete", "insert"])


def lines(letters):
    return "".join(f"{letter}\n" for letter in letters).encode()


def edited(number, edit, side):
    old, new = f"old {number}\n".encode(), f"{side} {number}\n".encode()
    return {"keep": old, "replace": new, "delete": b"", "insert": new + old}[edit]


def merged_or_none(base, ours, theirs):
    try:
        return merge(base, ours, theirs)
    except Overlap:
        return None


@settings(max_examples=300)
@given(st.lists(st.tuples(EDITS, EDITS), min_size=1, max_size=7))
def test_a_merge_holds_each_edit_of_both_sides_once_or_is_a_conflict(edits):
    base = b"".join(edited(number, "keep", "") for number in range(len(edits)))
    ours, theirs = (b"".join(edited(n, pair[side], side) for n, pair in enumerate(edits)) for side in (0, 1))
    merged = merged_or_none(base, ours, theirs)
    assert merged == merged_or_none(base, theirs, ours)
    if merged is None:
        assert any("keep" not in pair or "insert" in pair for pair in edits)
        return
    old, mine, yours, result = (text.splitlines() for text in (base, ours, theirs, merged))
    assert sorted(result) == sorted({*mine} & {*yours} | {*mine, *yours} - {*old})
    for side in (mine, yours):
        assert [line for line in result if line in side] == [line for line in side if line in result]


@pytest.mark.parametrize(
    ("base", "ours", "theirs"),
    [
        pytest.param(lines("axxb"), lines("Axb"), lines("axb"), id="both removed one of two equal lines"),
        pytest.param(lines("ab"), lines("axb"), lines("axB"), id="both added the same line"),
        pytest.param(lines("ab"), lines("axb"), lines("ayb"), id="both inserted in one place"),
        pytest.param(lines("ab"), b"a\nB", lines("abc"), id="two lines would be joined"),
    ],
)
def test_neighbouring_edits_that_could_merge_wrongly_conflict(base, ours, theirs):
    assert merged_or_none(base, ours, theirs) is None


def test_a_conflict_is_marked_and_the_rest_is_merged():
    with pytest.raises(Overlap) as raised:
        merge(b"a\r\nb\r\nc\r\nd", b"A\r\nb\r\nc\r\nx", b"a\r\nB\r\nc\r\ny\r\n", LABELS)
    assert raised.value.marked == b"A\r\nB\r\nc\r\n<<<<<<< mine\r\nx\r\n=======\r\ny\r\n>>>>>>> yours\r\n"


def test_long_files_merge_however_little_time_a_page_gives_a_comparison(settings):
    settings.ODA_COMPARE_MS = 0
    middle = lines(range(6000))
    assert (
        merge(b"a\n" + middle + b"b\n", b"A\n" + middle + b"b\n", b"a\n" + middle + b"B\n") == b"A\n" + middle + b"B\n"
    )
