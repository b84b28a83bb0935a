from datetime import UTC, datetime

from sessions_app.models import Version
from sessions_app.tools.history.session_search import TOOL
from tests.sessions_app.history.records import add, card_html, chat_with, refusal, run

NOON = datetime(2025, 3, 10, 12, tzinfo=UTC)


def titles(caller, **arguments):
    return sorted(hit["chat"]["title"] for hit in run(TOOL, caller, query="tax", **arguments).card["hits"])


def test_each_chat_gives_its_strongest_match(owner):
    chat = chat_with(owner, "tax", title="Accounts\n2025", created=NOON)
    add(chat, "Tax on\ntax.", type="answer", created=NOON)
    add(chat, "tax")
    result = run(TOOL, chat_with(owner), query="tax")
    assert result.text == (
        f"Session {chat.pk} | Accounts 2025 | persisted | created 2025-03-10T12:00:00Z\n"
        "  seq 2 | answer | 2025-03-10T12:00:00Z | Tax on tax."
    )
    assert f'href="{chat.entries.get(seq=2).get_absolute_url()}"' in card_html(TOOL, result)
    assert "<mark>Tax</mark> on tax." in card_html(TOOL, result)


def test_the_asking_chat_and_chats_out_of_reach_are_never_found(owner, outsider):
    caller = chat_with(owner, "tax")
    chat_with(owner, "tax", path="/other")
    chat_with(outsider, "tax")
    for arguments in {}, {"session_ids": [str(caller.pk)]}:
        result = run(TOOL, caller, query="tax", **arguments)
        assert result.text == "No prior session matches found."
        assert result.text in card_html(TOOL, result)


def test_a_helper_is_found_with_its_parent_named_only_when_in_reach(owner):
    caller, outside = chat_with(owner), chat_with(owner, path="/other", title="Hidden")
    chat_with(owner, "inner", parent=caller)
    chat_with(owner, "stray", parent=outside)
    assert f"| parent: {caller.pk}\n" in run(TOOL, caller, query="inner").text
    stray = run(TOOL, caller, query="stray")
    assert "| parent: [outside workspace]\n" in stray.text
    assert "[outside workspace]" in card_html(TOOL, stray)
    assert str(outside.pk) not in repr(stray)


def test_every_version_is_searched_but_never_reasoning(owner):
    chat = chat_with(owner, title="Versions")
    add(chat, "tax", version=Version.objects.create(session=chat, number=2))
    add(chat_with(owner, title="Reasoning"), "Done.", type="answer", data={"reasoning": "tax"})
    assert titles(chat_with(owner)) == ["Versions"]


def test_a_search_narrows_to_chats_a_period_or_types(owner):
    caller = chat_with(owner)
    march = chat_with(owner, "tax", title="March", created=NOON)
    add(chat_with(owner, title="May", created=NOON.replace(month=5)), "tax", type="result")
    assert titles(caller) == titles(caller, session_ids=[], event_types=[]) == ["March", "May"]
    assert titles(caller, session_ids=[str(march.pk)]) == ["March"]
    assert titles(caller, created_at_from="2025-03-10", created_at_to="2025-03-10") == ["March"]
    assert titles(caller, created_at_from="2025-03-10T12:00:01") == ["May"]
    assert titles(caller, created_at_to="2025-03-10T12:30:00+01:00") == []
    assert titles(caller, event_types=["result", "call"]) == ["May"]


def test_past_a_hundred_chats_the_strongest_are_kept_and_the_cap_is_said(owner):
    caller, strongest = chat_with(owner), chat_with(owner, "tax tax")
    for _ in range(99):
        chat_with(owner, "tax")
    assert "Result cap reached." not in run(TOOL, caller, query="tax").text
    chat_with(owner, "tax")
    result = run(TOOL, caller, query="tax")
    assert result.text.startswith(f"Session {strongest.pk}")
    assert result.text.endswith("\nResult cap reached.")
    assert len(result.card["hits"]) == 100
    assert "Result cap reached." in card_html(TOOL, result)


def test_an_empty_query_is_refused_and_other_odd_ones_are_ordinary_text(owner):
    caller = chat_with(owner)
    chat_with(owner, "plain")
    for query in "", " \n", "\x01":
        assert refusal(TOOL, caller, query=query).startswith("The query is empty.")
    for query in "\0", '"', "*", "%s", "{}", "\\", "words : plain", "x" * 1_000_000:
        assert run(TOOL, caller, query=query).text == "No prior session matches found."
