import html
import re

import pytest

from review_app.diffs import ranges, render
from review_app.models import Blob
from review_app.recording import retention
from tests.review_app.chat import numbered


def text_of(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", re.sub(r"</(div|button)>", "|", markup))).rstrip("|")


def test_changes_show_with_context_and_bars_that_open(chat):
    diff = chat.diff_of("f", numbered(40), numbered(40, n28="x\ny"))
    unified = render.rows(diff, split=False).html
    assert text_of(unified) == "24 unchanged lines|25|26|27|28|x|y|29|30|31|9 unchanged lines"
    assert text_of(render.rows(diff, split=True).html).startswith("24 unchanged lines|2525|2626|2727|28x|y|2929|")
    assert 'data-old-start="32" data-new-start="33" data-count="9"' in unified
    opened = render.context_rows(diff, old_start=32, new_start=33, count=99, split=False)
    assert text_of(opened) == "|".join(map(str, range(32, 41)))


@pytest.mark.parametrize("colour", [True, False])
def test_markup_in_a_file_is_shown_as_text_with_changed_words_marked(chat, colour):
    diff = chat.diff_of("a.html", b"<img src=x onerror=old()> &amp;\n", b"<img src=x onerror=new()> &amp;\n")
    markup = render.rows(diff, split=False, colour=colour).html
    assert text_of(markup) == "<img src=x onerror=old()> &amp;|<img src=x onerror=new()> &amp;"
    assert [text_of(word) for word in re.findall("<mark>(.*?)</mark>", markup)] == ["old", "new"]
    assert ('class="nt"' in markup, "style=" in markup) == (colour, False)


def test_rows_come_in_chunks_up_to_the_limit(chat, settings):
    settings.ODA_REVIEW_LINES = 500
    diff = chat.diff_of("f", b"old\n" * 400, b"new\n" * 400)
    first = render.rows(diff, split=False, count=300)
    rest = render.rows(diff, split=False, start=first.next_start)
    assert first.html + rest.html == render.rows(diff, split=False).html
    assert (first.html.count('"chunk"'), first.total, rest.next_start) == (3, 500, None)
    assert (first.html + rest.html).count("<ins") == render.rows(diff, split=True).html.count("<ins") == 250
    assert render.notices(diff) == ["Showing the first 500 lines"]


def test_ignoring_whitespace_keeps_the_real_hunk_numbers(chat):
    diff = chat.diff_of("f", numbered(20), numbered(20, n2="  2", n15="x"))
    assert set(re.findall(r'data-hunk="(\d)"', render.rows(diff, split=True, ignore_whitespace=True).html)) == {"1"}


@pytest.mark.parametrize(
    ("before", "after", "notice"),
    [
        (b"a\n", b"a\r\n", "Line endings changed from LF to CRLF"),
        (b"a\nb\r\n", b"a\r\nb\n", "Some line endings changed between LF and CRLF"),
        (b"a\n", b"a", "Final newline removed"),
        (b"a\n", b"\xef\xbb\xbfa\n", "Byte order mark added"),
        (b"a\n", b"\0", "Binary file; changes cannot be shown"),
        (b"a\n", b"a" * 20_001, "File too large; changes cannot be shown"),
    ],
    ids=range(6),
)
def test_what_rows_cannot_show_is_said_in_words(chat, settings, before, after, notice):
    settings.ODA_COMPARE_BYTES = 20_000
    assert render.notices(chat.diff_of("f", before, after)) == [notice]


def test_timed_out_comparison_says_so(chat, settings):
    settings.ODA_COMPARE_MS = 0
    notices = render.notices(chat.diff_of("f", numbered(5001), numbered(5002)))
    assert notices == ["Line comparison timed out; shown as a whole-file replacement", "Showing the first 5000 lines"]


def test_notices_follow_a_file_from_recording_to_retirement(chat, folder):
    def notices():
        return [render.notices(diff) for diff in ranges.combined(chat.turns)]

    (folder / "gone").write_text("x\n")
    with chat.turn():
        (folder / "README.md").chmod(0o755)
        (folder / "gone").rename(folder / "new")
    mode = "Mode changed from a regular file to an executable file"
    assert notices() == [[mode, "Both sides hold the same lines"], ["Deleted in this turn"], ["Created in this turn"]]
    Blob.objects.all().delete()
    assert "not recorded" in notices()[1][1]
    retention.retire(chat.turns)
    assert notices() == [["The contents of this turn’s changes are no longer available"]] * 3


def test_preview_colours_tokens_that_span_lines():
    lines = render.highlight_lines("a.py", '"""<b>\r\nstill\rtext"""\n\nx = 1')
    assert [text_of(line) for line in lines] == ['"""<b>', 'still␍text"""', "", "x = 1"]
    assert lines[1].startswith('<span class="s')


def test_a_very_long_line_is_folded_around_its_change_and_opens_on_demand(chat):
    half = b"var a=1;" * 118_000
    diff = chat.diff_of("bundle.js", half + b"x<old;" + half, half + b"x<fresh;" + half)

    for split in (True, False):
        html = render.rows(diff, split=split, colour=True).html
        assert len(html) < 2000
        assert "x&lt;<mark>old</mark>" in html
        assert "x&lt;<mark>fresh</mark>" in html
        assert 'data-side="new" data-line="1">Show all 1,888,008 characters' in html
    assert render.whole_line(diff, side="old", number=1).encode() == half + b"x&lt;old;" + half
