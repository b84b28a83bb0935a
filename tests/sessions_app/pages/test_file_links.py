from urllib.parse import parse_qs, urlsplit

from bs4 import BeautifulSoup

from sessions_app.pages import file_links, markdown
from tests.support.chat import as_seen_by

MENTIONS = {
    "`app/views.py:42`": ("app/views.py", "42"),
    "See app/views.py:42:7, then stop.": ("app/views.py", "42"),
    "(in ./app/views.py).": ("app/views.py", ""),
    "`app/views.py:10-20`": ("app/views.py", "10"),
    "[the view](app/views.py#L3-L9)": ("app/views.py", "3"),
    "[`app/views.py`](README.md#install)": ("README.md", ""),
    "[notes](<my nötes & 'more'.md>)": ("my nötes & 'more'.md", ""),
    "`my nötes & 'more'.md`": ("my nötes & 'more'.md", ""),
    "`Makefile`": ("Makefile", ""),
    "`os.path`, e.g. and/or `app/` or gone.py:3": None,
    "https://example.com/README.md [top](#top) [out](/sign-out/)": None,
    '`<a data-path="Makefile"` <a data-path="Makefile">': None,
    "```\nREADME.md\n```": None,
}


def links_in(text, chat, beside=""):
    html = file_links.linked(markdown.render(text), chat, beside)
    links = []
    for link in BeautifulSoup(html, "html.parser").select("a[href][data-tab]"):
        query = parse_qs(urlsplit(link["href"]).query, keep_blank_values=True)
        links.append((query["path"][0].removeprefix(f"{chat.workspace.path}/"), query["line"][0]))
    return links


def test_only_what_names_a_file_becomes_a_link(chat, folder):
    (folder / "app").mkdir()
    for name in ["app/views.py", "app/README.md", "Makefile", "my nötes & 'more'.md"]:
        (folder / name).touch()
    session = chat.session
    for text, link in MENTIONS.items():
        assert links_in(text, session) == ([link] if link else []), text
    in_a_file = links_in("[here](README.md) [up](../Makefile)", session, beside="app/guide.md")
    assert in_a_file == [("app/README.md", ""), ("Makefile", "")]


def test_a_picture_from_the_workspace_is_shown_to_the_owner_alone(chat, model, folder, outsider, settings):
    (folder / "my chart.png").write_bytes(b"picture")
    (settings.ODA_DATA_DIR / "hidden.png").touch()
    (folder / "link.png").symlink_to(settings.ODA_DATA_DIR / "hidden.png")
    model.will_say("![Sales](<my chart.png>) ![](gone.png) ![](link.png) ![](README.md) ![](https://example.com/a.png)")
    chat.send("Draw it")
    [picture] = BeautifulSoup(chat.page(), "html.parser").select(".answer img")
    assert (picture["alt"], chat.client.get(picture["src"]).getvalue()) == ("Sales", b"picture")

    chat.post("share", person=outsider.username)
    reviewer = as_seen_by(outsider, chat)
    [answer] = BeautifulSoup(reviewer.page(), "html.parser").select(".answer")
    assert "![Sales]" in answer.text
    assert not answer.select("img, [href]")
    assert reviewer.client.get(picture["src"]).status_code == 404


def test_a_file_that_the_chat_may_not_read_is_not_given_away(chat, folder, settings):
    secret = settings.ODA_DATA_DIR / "hidden.txt"
    secret.touch()
    (folder / "link.txt").symlink_to(secret)
    assert links_in(f"`{secret}` link.txt", chat.session) == []
