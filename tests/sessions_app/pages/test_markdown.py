import pytest
from bs4 import BeautifulSoup

from sessions_app.pages import markdown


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


def test_a_task_list_shows_its_ticks():
    items = BeautifulSoup(markdown.render("- [x] built\n- [ ] tested\n- plain"), "html.parser").select("li")
    assert [item.text.strip() for item in items] == ["built", "tested", "plain"]
    assert [len(item.select("input:checked:disabled")) for item in items] == [1, 0, 0]
    assert [len(item.select("input")) for item in items] == [1, 1, 0]
