import pytest

from sessions_app.agents.llm.short_texts import title_in
from sessions_app.models import DailyUsage
from tests.support.git import git
from tests.support.model_server import Failure, Reply
from tests.support.waiting import eventually


def wait_for_title(chat):
    eventually(lambda: not chat.session.title_is_provisional)
    return chat.session.title


def test_the_model_names_a_chat_once_without_tools_and_it_is_counted(chat, model):
    model.title = Reply(["Rounding in invoices"])
    turn = chat.send("the totals are off by a cent, can you look")
    assert wait_for_title(chat) == "Rounding in invoices"
    assert "Rounding in invoices" in chat.whole_page()
    assert "40 out" in chat.page()
    assert DailyUsage.objects.get().tokens == turn.usage.tokens + chat.session.usage_between_turns.tokens
    chat.send("Thanks")
    assert len(model.title_requests) == 1
    assert "off by a cent" in str(model.title_requests[0])


def test_a_slow_title_holds_up_no_turn_and_never_replaces_the_persons_name(chat, model):
    gate = model.gate()
    model.title = Reply([gate, "The model's idea"])
    chat.send("Hello")
    gate.wait()
    assert chat.send("Again").state == "completed"
    chat.post("rename", title="Hello")
    gate.open()
    eventually(lambda: chat.session.usage_between_turns.tokens)
    assert chat.session.title == "Hello"


def test_a_failed_turn_puts_off_the_title_and_a_failed_title_leaves_the_first_words(chat, model):
    model.will(Failure(401, "Invalid key"))
    chat.send("Fix the rounding")
    assert chat.send("Continue").state == "completed"
    assert wait_for_title(chat) == "Fix the rounding"
    assert ["Fix the rounding" in str(request) for request in model.title_requests] == [True]


@pytest.mark.parametrize(
    ("reply", "title"),
    [
        ('**Title:** "Fixing the rounding."\n\nIt fits because', "Fixing the rounding"),
        ("# Réparer   l'arrondi", "Réparer l'arrondi"),
        ("Sure! Here is a title:\nRounding", ""),
        ("word " * 30, ""),
        ("\x1b[2JRounding", ""),
    ],
)
def test_only_the_title_is_taken_from_a_reply(reply, title):
    assert title_in(reply) == title


def test_a_worktrees_branch_is_named_after_the_title(chat, model):
    model.title = Reply(["Fix the basket"])
    chat.send("Could you please look at this", worktree="")
    eventually(lambda: chat.session.worktree.branch == "oda/fix-the-basket")
    assert git(chat.session.worktree.root, "branch", "--show-current") == "oda/fix-the-basket\n"
