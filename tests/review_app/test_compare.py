from review_app.compare import STEP_LINES, Hunk, compare, step_change
from tests.review_app.chat import numbered


def test_long_files_are_compared_line_by_line_until_time_runs_out(settings):
    before, after = numbered(6000), numbered(6001, n10="x")
    settings.ODA_COMPARE_MS = 60_000
    assert compare(before, after).hunks == [Hunk(9, 10, 9, 10), Hunk(6000, 6000, 6000, 6001)]
    settings.ODA_COMPARE_MS = 0
    whole = compare(before, after)
    assert (whole.timed_out, whole.removed, whole.added) == (True, 6000, 6001)


def test_only_a_line_feed_ends_a_line():
    comparison = compare(b"a\rb\x0cc\n", b"a\rb\x0cd\n")
    assert (comparison.added, comparison.removed) == (1, 1)


def test_step_shows_context_and_marks_a_jump():
    change = step_change(numbered(20), numbered(20, n2="two", n19="nineteen"))
    assert (
        " ".join(sign.strip() + text for sign, text in change["lines"]) == "1 -2 +two 3 4 5 ⋯ 16 17 18 -19 +nineteen 20"
    )
    assert (change["added"], change["removed"], change["first_line"], change["truncated"]) == (2, 2, 2, False)


def test_long_step_is_cut_but_keeps_its_true_counts():
    change = step_change(None, numbered(3000))
    assert (len(change["lines"]), change["added"], change["removed"], change["truncated"]) == (
        STEP_LINES,
        3000,
        0,
        True,
    )
