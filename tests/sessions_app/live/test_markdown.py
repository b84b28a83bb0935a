import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from sessions_app.live import markdown

LINES = ["", "", "text", "# Head", "- item", "  more", "1. one", "> quote", "```", "    code", "| a |", "|---|", "==="]


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "[click](javascript:alert(1))",
        "[click](/sign-out/)",
        "![x](https://example.com/x.png)",
        '```"><img src=x>\n<b>\n```',
    ],
)
def test_nothing_in_an_answer_loads_or_runs(text):
    assert not BeautifulSoup(markdown.render(text), "html.parser").select("script, img, b, a[href]")


@given(st.lists(st.sampled_from(LINES), max_size=12), st.integers(1, 7))
def test_a_streamed_answer_ends_up_as_if_it_had_come_whole(lines, piece):
    def blocks(html):
        return [str(block) for block in BeautifulSoup(html, "html.parser").find_all(recursive=False)]

    text, growing, shown = "\n".join(lines), markdown.Growing(), []
    for end in range(piece, len(text) + piece, piece):
        kept, html = growing.update(text[:end])
        shown = shown[:kept] + blocks(html)
    assert shown == blocks(markdown.render(text))
