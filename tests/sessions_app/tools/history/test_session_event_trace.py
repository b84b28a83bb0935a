from sessions_app.tools.history.session_event_trace import TOOL
from tests.sessions_app.history.records import add, card_html, chat_with, refusal, run


def relations(chat, seq):
    return [line for line in run(TOOL, chat, seq=seq).text.splitlines()[2:] if not line.endswith(": none")]


def test_a_trace_gives_replacements_and_citations_in_both_directions(owner):
    chat = chat_with(owner, "1 read it")
    add(chat, "2 read", type="call")
    add(chat, "3 long", type="result", cites=[2])
    add(chat, "4 short", type="shortened", replaces=[3], cites=[3])
    add(chat, "5 summary", type="summary", replaces=[1, 2, 4])
    add(chat, "6 later summary", type="summary", replaces=[5])
    add(chat, "7 another version's", type="shortened", replaces=[3], cites=[33])
    assert relations(chat, 3) == ["Replaced by: 4, 7", "Those replaced in turn by: 5-6", "Cites: 2", "Cited by: 4"]
    assert relations(chat, 5) == ["Replaced by: 6", "Replaces: 1-2, 4"]
    assert f'href="{chat.entries.get(seq=7).get_absolute_url()}"' in card_html(TOOL, run(TOOL, chat, seq=3))


def test_thousands_of_replaced_entries_are_given_in_brief(owner):
    chat = chat_with(owner)
    add(chat, "summary", type="summary", replaces=[*range(2, 5000), *range(5001, 7000, 2)])
    (replaces,) = relations(chat, 1)
    assert replaces.startswith("Replaces: 2-4999, 5001, 5003")
    assert replaces.endswith("5097 and 951 more")


def test_a_missing_entry_is_refused(owner):
    chat = chat_with(owner, "only")
    for seq in 0, 2, 10**30:
        assert refusal(TOOL, chat, seq=seq).startswith(f"That chat has no entry {seq}.")
