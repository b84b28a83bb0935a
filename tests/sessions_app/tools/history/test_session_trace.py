import re

from sessions_app.history import lineage
from sessions_app.tools.history.session_trace import TOOL
from tests.sessions_app.history.records import card_html, chat_with, run


def outline(result):
    """The result with each chat cut down to its name."""
    return re.sub(r"Session \S+ \| (.*?) \|.*", r"\1", result.text).splitlines()


def test_helpers_and_branches_belong_to_their_chat(owner):
    origin = chat_with(owner, title="Origin")
    parent = chat_with(owner, title="Parent", branched_from=origin)
    chat = chat_with(owner, title="Chat", parent=parent)
    chat_with(owner, title="Sibling", parent=parent)
    helper = chat_with(owner, title="Helper", parent=chat)
    chat_with(owner, title="Branch", branched_from=chat)
    chat_with(owner, title="Deep", parent=helper)
    result = run(TOOL, chat)
    assert outline(result) == [
        *["Chat", "Ancestors, nearest first:", "- Parent", "- Origin"],
        *["Descendants:", "- Helper", "  - Deep", "- Branch"],
    ]
    assert card_html(TOOL, result).count("history-indent") == 1


def test_chats_out_of_reach_show_as_markers_without_names_or_a_count(owner):
    beyond = chat_with(owner, title="Hidden beyond")
    above = chat_with(owner, title="Hidden above", path="/other", branched_from=beyond)
    chat = chat_with(owner, title="Chat", branched_from=above)
    below = [chat_with(owner, title="Hidden below", path=path, parent=chat) for path in ("/other", None)]
    under = chat_with(owner, title="Hidden under", parent=below[0])
    result = run(TOOL, chat)
    assert outline(result) == [
        *["Chat", "Ancestors, nearest first:", "- [outside workspace boundary]"],
        *["Descendants:", "- [outside workspace subtree]"],
    ]
    assert "| parent: [outside workspace]\n" in result.text
    html = card_html(TOOL, result)
    assert "[outside workspace boundary]" in html
    assert "[outside workspace subtree]" in html
    for secret in "Hidden", *(str(hidden.pk) for hidden in (beyond, above, *below, under)):
        assert secret not in repr(result)


def test_another_owners_relatives_leave_no_trace(owner, outsider):
    chat = chat_with(owner, title="Chat", branched_from=chat_with(outsider))
    chat_with(outsider, branched_from=chat)
    result = run(TOOL, chat)
    assert outline(result) == ["Chat", "Ancestors, nearest first: none", "Descendants: none"]
    assert "parent" not in result.text


def test_a_long_family_keeps_the_nearest_and_says_so(owner, monkeypatch):
    monkeypatch.setattr(lineage, "MAX_RELATIVES", 2)
    chain = [chat_with(owner, title="0")]
    for number in "123":
        chain.append(chat_with(owner, title=number, branched_from=chain[-1]))
    assert outline(run(TOOL, chain[0]))[3:] == ["- 1", "  - 2", "Result cap reached."]
    assert outline(run(TOOL, chain[3]))[2:] == ["- 2", "- 1", "Descendants: none", "Result cap reached."]
    assert "Result cap reached." not in run(TOOL, chain[1]).text + run(TOOL, chain[2]).text
