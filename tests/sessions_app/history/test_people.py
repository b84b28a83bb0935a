from sessions_app.history.people import search
from tests.sessions_app.history.records import chat_with


def test_names_come_first_then_content_with_one_hit_a_chat_from_any_workspace(owner):
    named = chat_with(owner, "invoice", title="Invoice run", path=None)
    said = chat_with(owner, "an invoice", "invoice after invoice", "no", path="/elsewhere")
    hits = search(owner, "invoice")
    assert [(hit.chat, hit.snippet) for hit in hits] == [
        (named, "<mark>Invoice</mark> run"),
        (said, "<mark>invoice</mark> after invoice"),
    ]
    assert [hit.url for hit in hits] == [named.get_absolute_url(), said.entries.get(seq=2).get_absolute_url()]


def test_every_keystroke_of_a_phrase_finds_it(owner):
    chat = chat_with(owner, "Check the 发票 in q3_report.csv today")
    typed = "the 发票 in q3_report.csv"
    for end in range(1, len(typed) + 1):
        assert [hit.chat for hit in search(owner, typed[:end])] == [chat]


def test_only_the_last_word_may_be_unfinished_and_only_at_its_end(owner):
    chat_with(owner, "quarterly report", title="quarterly report")
    assert search(owner, "quarter report") == search(owner, "port") == []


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
    for query in "", "  ", "\0", "\x01", "\udc80", '"', "*", "%", "'; --", "x" * 1_000_000, "plain " * 50_000:
        assert search(owner, query) == []
