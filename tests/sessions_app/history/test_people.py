from datetime import timedelta
from html import escape

import pytest
from django.urls import reverse
from django.utils import timezone

from review_app.errors import Refusal
from sessions_app.history import newest, searches
from sessions_app.history.dialects import Sqlite
from sessions_app.history.people import search
from sessions_app.history.reach import Reach
from tests.sessions_app.history.records import add, chat_with


def days_ago(days):
    return timezone.now() - timedelta(days=days)


def answered(owner, text, **fields):
    chat = chat_with(owner, **fields)
    add(chat, text, type="answer")
    return chat


def snippets(owner, query):
    return [hit.snippet for hit in search(owner, query)]


def test_all_the_words_match_in_any_order_and_a_phrase_only_as_it_stands(owner):
    chat_with(owner, "the rounding bug in invoices, and two queries for boxes")
    assert snippets(owner, "invoice rounding bug") == [
        "the <mark>rounding</mark> <mark>bug</mark> in <mark>invoices</mark>, and two queries for boxes"
    ]
    found = ["bugs ROUND", "query box bug", "invoices, bug?", '"rounding bug" invoice', "“bug in”", '"the rounding b']
    missed = ["rounding bug tax", "roun bug", '"bug rounding"', '"rounding b"', '"in invoice" bug', "voices"]
    assert [query for query in found + missed if search(owner, query)] == found


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("数据库超时", "[数据库]连接[超时]"),
        ("数据库的超时", "[数据库]连接[超时]"),
        ("超时，数据库", "[数据库]连接[超时]"),
        ("超时,数据库、连接。", "[数据库连接超时]"),
        ("invoice，tax", "[tax] on an [invoice]"),
        ("运行pytest失败", "[运行]了 [pytest]，但是[失败]了"),
        ("データベースタイムアウト", "[データベース]接続が[タイムアウト]しました"),
        ("データベースのタイムアウト", "[データベース]接続が[タイムアウト]しました"),
        ("接続エラー", "[接続]時に[エラー]が出る"),
        ("rounded invoices", "the [rounding] bug in [invoices]"),
        ("retries running", "it [runs] one [retry]"),
        ("cafe", "un [café] noir"),
        ("crème café", "[Cafe] [CREME]"),
        ("l'ete lodz", "[l'été] à [Łódź]"),
        ("istanbul cafes", "[İstanbul], [cafe\u0301]"),
        ("amount", "call parse_[amount]() now"),
        ("amou", "call parse_[amou]nt() now"),
        ("amount()", "call parse_[amount()] now"),
        ("parsing amounts", "ß getHTTPServer [parse][Amount]"),
        ("server http", "ß get[HTTP][Server]Name"),
        ("parse_amount", "try_[parse_amount] or [parseAmount]"),
        ("WebSockets", "a [websocket]"),
    ],
)
def test_words_are_found_and_marked_as_people_type_them(owner, query, shown):
    text = shown.replace("[", "").replace("]", "")
    chat_with(owner, title=text)
    add(chat_with(owner), text, type="result")
    marked = escape(shown).replace("][", "").replace("[", "<mark>").replace("]", "</mark>")
    assert snippets(owner, query) == [marked, marked]


def test_a_likeness_is_no_match_and_quotes_and_the_agent_take_words_literally(owner):
    chat_with(owner, "数据库连接超时 发出票据 the rounding at the café: parse_amount(), init, a background roundabout")
    unlike = ["数据库错误", "发票", "ground", "mount", "about", "amount_parse", "__init__"]
    literal = ["数据库超时", "rounded", "round", "cafe", "amount", "parse amount", "round~", "amount^"]
    assert [query for query in unlike + [f'"{phrase}"' for phrase in literal] if search(owner, query)] == []
    reach = Reach.of(chat_with(owner))
    assert [query for query in [*literal, "parse_amount"] if searches.across_chats(reach, query).hits] == [
        "parse_amount"
    ]


def test_titles_rank_above_what_was_said_and_that_above_steps_and_then_recent_above_old(owner):
    old_title = chat_with(owner, "invoice run", title="Run an invoice", path=None, updated=days_ago(9))
    answer = answered(owner, "I run the invoice", updated=days_ago(2))
    message = chat_with(owner, "invoice run", "run it: invoice", "no", path="/elsewhere", updated=days_ago(3))
    add(message, "invoice run", type="result")
    output = chat_with(owner)
    add(output, "invoice run " * 9, type="result")
    apart = chat_with(owner, "Look at the invoice", "Now run it")
    half_in_title = chat_with(owner, "run it", title="Invoices", updated=days_ago(1))
    chat_with(owner, "only an invoice")

    hits = search(owner, "invoice run")
    assert [hit.chat for hit in hits] == [old_title, answer, message, output, apart, half_in_title]
    assert (hits[0].snippet, hits[0].url) == ("<mark>Run</mark> an <mark>invoice</mark>", old_title.get_absolute_url())
    assert hits[2].url == message.entries.get(seq=2).get_absolute_url()


@pytest.mark.parametrize(
    ("markdown", "phrase", "shown"),
    [
        ("the **retry loop** starts", "the retry loop starts", "the retry loop starts"),
        ("**发票金额**已经核对", "发票金额已经核对", "发票金额已经核对"),
        ("# Plan\n\n- [x] call `a_b*c` ~~once~~\n> _now_", "call a_b*c once now", "Plan call a_b*c once now"),
        ("see [the guide](https://example.com/x) first", "the guide first", "see the guide first"),
        ("| a | b |\n|---|---|\n| un**paid** | 2 |", "unpaid 2", "a b unpaid 2"),
        ("```python\nx = 2 ** 8\n```", "2 ** 8", "x = 2 ** 8"),
    ],
)
def test_people_and_the_agent_match_text_as_it_is_shown(owner, markdown, phrase, shown):
    answered(owner, markdown)
    chat_with(owner, markdown)
    unmarked = [snippet.replace("<mark>", "").replace("</mark>", "") for snippet in snippets(owner, f'"{phrase}"')]
    assert unmarked == [shown, shown]
    lookup = searches.across_chats(Reach.of(chat_with(owner)), phrase)
    assert [(str(hit.entry.snippet), hit.entry.snippet.match) for hit in lookup.hits] == [(shown, phrase)] * 2


def test_what_markdown_hides_is_still_found(owner):
    chat_with(owner, "open __init__.py")
    answered(owner, "see [the guide](https://example.com/rates)")
    assert snippets(owner, "__init__.py") == ["open <mark>__init__.py</mark>"]
    assert snippets(owner, "example.com") == ["https://<mark>example.com</mark>/rates"]
    assert snippets(owner, '"guide https"') == []


def test_an_attachment_is_found_by_its_name(owner):
    attached = {"id": "1", "name": "q3_report.pdf", "media_type": "application/pdf"}
    add(chat_with(owner), "Have a look", data={"attachments": [attached]})
    assert [(hit.place.label, hit.snippet) for hit in search(owner, "q3_report.pdf") + search(owner, "report")] == [
        ("Attached", "<mark>q3_report.pdf</mark>"),
        ("Attached", "q3_<mark>report</mark>.pdf"),
    ]


def test_the_shortcuts_for_common_words_never_change_the_result(owner, monkeypatch):
    for number in range(20):
        chat = chat_with(owner, f"tax{number % 3} rate", "tab " * (number % 2), updated=days_ago(number * 7 % 20))
        add(chat, "taxi rates tab" * (number % 9 == 0), type="result")

    def results():
        queries = ["t", "ta", "tax", "tax1", "taxi", "rate tax", "rates t", "tab tax2", '"tax0 r', "rate tab"]
        return [[hit.url for hit in search(owner, query, limit)] for query in queries for limit in (2, 30)]

    expected = results()
    monkeypatch.setattr(newest, "FEW_ROWS", 1)
    monkeypatch.setattr(newest, "CHATS_AT_A_TIME", 3)
    monkeypatch.setattr(Sqlite, "MOST_GATHERED_ROWS", 0)
    assert all(expected)
    assert results() == expected


def test_the_dialog_filters_by_workspace_and_period_and_lists_more_on_request(owner, outsider, client):
    shop = chat_with(owner, "tax in shop", path="/shop").workspace_id
    chat_with(owner, "tax in site", path="/site", updated=days_ago(3))
    chat_with(owner, "tax in none", path=None, updated=days_ago(40))
    foreign = chat_with(outsider, "tax in secret", path="/secret").workspace_id
    client.force_login(owner)

    def listed(**filters):
        page = client.get(reverse("search"), {"q": "tax", **filters}).text
        return [name for name in ("in shop", "in site", "in none", "in secret", "Show more") if name in page]

    assert listed() == listed(workspace="", period="never") == ["in shop", "in site", "in none"]
    assert listed(workspace=shop) == listed(period="day") == ["in shop"]
    assert listed(workspace=0) == listed(period="older") == ["in none"]
    assert listed(period="week") == ["in shop", "in site"]
    assert listed(workspace=shop, period="older") == listed(workspace=foreign) == []
    assert listed(limit=2) == ["in shop", "in site", "Show more"]
    choices = client.get(reverse("search"), {"workspaces": "", "workspace": shop}).text
    assert f'value="{shop}" selected' in " ".join(choices.split())
    assert "secret" not in choices


def test_a_hit_opens_the_original_and_not_its_shortened_copy(owner):
    chat = chat_with(owner)
    add(chat, "invoice 7, in full", type="result")
    add(chat, "invoice 7 [...]", type="shortened", replaces=[1])
    assert [hit.entry.seq for hit in search(owner, "invoice")] == [1]


def test_every_keystroke_of_a_phrase_finds_it(owner):
    chat = chat_with(owner, "Check the 发票 in q3_report.csv today")
    typed = "the 发票 in q3_report.csv"
    for end in range(1, len(typed) + 1):
        assert [hit.chat for hit in search(owner, typed[:end])] == [chat]


def test_only_the_last_word_may_be_unfinished_and_only_at_its_end(owner):
    chat_with(owner, "quarterly report", title="quarterly report")
    assert search(owner, "quart report") == search(owner, "port") == []


def test_other_peoples_chats_are_never_found(owner, outsider):
    chat_with(outsider, "salary", title="salary")
    assert search(owner, "salary") == []
    assert len(search(outsider, "salary")) == 1


def test_markup_in_a_snippet_is_escaped(owner):
    chat_with(owner, "<img src=x> <b>bold</b>")
    assert search(owner, "<b>")[0].snippet == "&lt;img src=x&gt; <mark>&lt;b&gt;</mark>bold&lt;/b&gt;"


def test_the_limit_counts_names_and_content_together(owner):
    for title in "tax", "tax", "", "":
        chat_with(owner, "tax", title=title)
    assert [hit.chat.title for hit in search(owner, "tax", limit=3)] == ["tax", "tax", ""]
    assert [hit.chat.title for hit in search(owner, "tax", limit=1)] == ["tax"]


def test_odd_queries_find_nothing(owner):
    chat_with(owner, "plain", title="plain")
    for query in (
        "",
        "  ",
        "\0",
        "\x01",
        "\udc80",
        '"',
        "*",
        "%",
        "'; --",
        "x" * 500,
        "plain " * 40 + "no",
        '""',
        "a/" * 250,
        "数据" * 250,
        "，",
        "_",
        "\u0301",
    ):
        assert search(owner, query) == []
    with pytest.raises(Refusal, match="at most 500 characters"):
        search(owner, "x" * 1_000_000)
