from sessions_app.models import Step
from sessions_app.tools.history.session_event_search import TOOL
from tests.sessions_app.history.records import add, chat_with, refusal, run


def seqs(caller, step=None, **arguments):
    return sorted(hit["entry"]["seq"] for hit in run(TOOL, caller, step, query="tax", **arguments).card["hits"])


def test_another_chat_is_searched_to_its_end_and_narrowed_by_numbers_or_types(owner):
    caller, chat = chat_with(owner, "tax"), chat_with(owner, "tax", "other", "tax")
    add(chat, "tax", type="note")
    target = {"session_id": str(chat.pk)}
    assert seqs(caller, **target) == seqs(caller, **target, seq_to=10**30) == [1, 3, 4]
    assert seqs(caller, **target, seq_from=3, seq_to=3) == [3]
    assert seqs(caller, **target, seq_from=10**30) == seqs(caller, **target, seq_to=0) == []
    assert seqs(caller, **target, event_types=["note"]) == [4]


def test_the_asking_chat_is_searched_only_up_to_the_running_step(owner):
    chat = chat_with(owner, "tax", "tax", "tax", "tax")
    step = Step(call_seq=3)
    assert seqs(chat, step) == seqs(chat, step, session_id=str(chat.pk), seq_to=4) == [1, 2]
    assert seqs(chat, Step(parent=Step(parent=step))) == [1, 2]


def test_only_the_asking_chat_needs_a_step_boundary(owner):
    caller, other = chat_with(owner, "tax"), chat_with(owner, "tax")
    assert refusal(TOOL, caller, Step(), query="tax") == "current-session search requires an active step boundary"
    assert seqs(caller, Step(), session_id=str(other.pk)) == [1]


def test_no_match_is_said(owner):
    assert run(TOOL, chat_with(owner, "taxes"), query="tax").text == "No prior event matches found."


def test_past_a_hundred_entries_the_strongest_are_kept_and_the_cap_is_said(owner):
    chat = chat_with(owner, "tax tax", *["tax"] * 100)
    assert seqs(chat) == [1, *range(3, 102)]
    assert run(TOOL, chat, query="tax").text.endswith("\nResult cap reached.")
