import pytest
from bs4 import BeautifulSoup

from review_app.diffs import render


@pytest.mark.parametrize("colour", [True, False])
def test_characters_that_reorder_or_hide_text_are_written_out(chat, colour):
    diff = chat.diff_of("a.py", "\ufeffrole = 'user'\n".encode(), "\ufeffrole = 'user\u202e\u2066'\n".encode())
    rows = BeautifulSoup(render.rows(diff, split=False, colour=colour).html, "html.parser")
    assert [line.text for line in rows.select(".line")] == ["role = 'user'", r"role = 'user\u202e\u2066'"]
    assert [mark.text for mark in rows.select("mark .unseen")] == [r"\u202e", r"\u2066"]
