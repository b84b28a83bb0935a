"""What waits in the queue is never lost to a new version, or to a slip of the hand."""

import pytest

from tests.support.reviewing import words
from tests.support.waiting import eventually


@pytest.fixture
def stopped(chat, model):
    """A stopped turn, with two messages queued behind it."""
    model.will_hang()
    chat.start("First")
    chat.start("Second")
    chat.start("Third")
    eventually(lambda: model.requests)
    return chat.stop()


def test_a_rewind_returns_the_queue_after_its_own_message(chat, stopped):
    assert chat.rewind(stopped).returned["text"] == "First\n\nSecond\n\nThird"


def test_a_retry_returns_the_queue_until_the_next_message_is_sent(chat, model, stopped):
    chat.retry()
    chat.wait()
    assert "Second" not in model.last_seen
    assert "Second\\n\\nThird" in chat.page()
    chat.send("Other words")
    assert "Second" not in chat.page()


def test_a_removed_message_comes_back_to_its_place_and_is_not_sent_by_that(chat, stopped):
    second = chat.session.queue.get(text="Second")
    chat.post("remove_queued", second.pk)
    assert "Message removed. Undo Queued Third" in words(chat.page())
    chat.post("bring_back_queued", second.pk)
    assert "Queued Second Queued Third" in words(chat.page())
    assert len(chat.turns) == 1
    chat.post("remove_queued", second.pk)
    chat.send("Fourth")
    assert "no longer" in chat.refusal("bring_back_queued", second.pk)


def test_the_dialog_the_chat_and_the_model_are_told_what_a_new_version_ends(chat, model):
    model.will_call("bash", command="sleep 60", description="Dev server", run_in_background=True)
    model.will_call("remind", after_seconds=600, message="Look again")
    chat.will_write("a.txt", "a")
    turn = chat.send("Start it")
    ended = "the job “Dev server”, the reminder “Look again”."
    assert f"This ends {ended}" in words(chat.post("rewind", 1, turn.seq).text)
    chat.retry()
    chat.wait()
    assert f"The new version ended {ended}" in words(chat.page())
    assert "The new version ended the job" in model.last_seen
