import pytest
from pydantic import ValidationError

from sessions_app.tools.history.session_event_read import TOOL
from tests.sessions_app.history.records import add, card_html, chat_with, run


def test_an_entry_is_read_whole_with_what_was_saved_beside_it(owner):
    chat, text = chat_with(owner, "earlier"), "  line\r\n" * 3000 + "end"
    add(chat, text, type="result", data={"attachments": [{"name": "发\ud800.png"}]})
    result = run(TOOL, chat, seq=2)
    assert result.text.endswith(f"version 1, the chat's current one\n\n{text}\n\nAttached: 发\\ud800.png")
    assert "earlier" not in result.text
    assert "4003 more characters" in card_html(TOOL, result)


def test_long_text_that_was_saved_twice_is_given_once(owner):
    chat, words, thoughts = chat_with(owner), "said " * 100, "thought " * 100
    parts = [
        {"part_kind": "text", "content": words},
        {"part_kind": "thinking", "content": thoughts, "signature": "opaque"},
    ]
    add(chat, words, type="answer", data={"response": {"parts": parts}})
    text = run(TOOL, chat, seq=1).text
    assert text.count(words) == text.count(thoughts) == 1
    assert "opaque" not in text


def test_an_entry_says_whether_the_current_version_kept_it(owner):
    chat = chat_with(owner, "kept", "left behind")
    chat.versions.create(number=2, lineage=[[chat.current_version().pk, 2]])
    chat.current_number = 2
    chat.save()
    assert "version 1, and kept in the current version 2" in run(TOOL, chat, seq=1).text
    assert "version 1, and not part of the current version 2" in run(TOOL, chat, seq=2).text


def test_neighbours_come_in_brief_and_stop_at_the_records_ends(owner):
    chat = chat_with(owner, "one", "two " * 500, "three", "four")
    chat_with(owner, *["another chat"] * 6)
    result = run(TOOL, chat, seq=3, before=1, after=50)
    before, after = result.text.split("\n\n")[2:]
    assert before.startswith("Before:\n  seq 2 | message")
    assert before.endswith(f"| {('two ' * 60)[:239]}…")
    assert after.startswith("After:\n  seq 4 | message")
    assert after.endswith("| four")
    assert f'href="{chat.entries.get(seq=4).get_absolute_url()}"' in card_html(TOOL, result)
    assert [entry["seq"] for entry in run(TOOL, chat, seq=3, before=50).card["before"]] == [1, 2]


@pytest.mark.parametrize("side", ["before", "after"])
def test_a_whole_chat_cannot_be_read_in_one_go(side):
    with pytest.raises(ValidationError, match="less than or equal to 50"):
        TOOL.arguments(seq=1, **{side: 51})
