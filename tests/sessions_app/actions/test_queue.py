import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from sessions_app.actions import queue
from sessions_app.models import Session
from tests.support.model_server import Call, Failure, Reply
from tests.support.waiting import eventually


def prompts(chat):
    return list(chat.version.path_entries().filter(type="message").values_list("text", flat=True))


@pytest.fixture
def gate(chat, model):
    """Holds a running turn."""
    gate = model.will_hang()
    chat.start("First")
    gate.wait()
    return gate


def test_queued_messages_run_in_order_and_can_be_edited_or_removed(chat, gate):
    for text in ("Second", "Third", "Fourth"):
        chat.start(text)
    second, third, _ = chat.session.queue.filter(waiting=True).order_by("pk")
    chat.post("edit_queued", second.pk, text="Second, edited")
    chat.post("remove_queued", third.pk)
    gate.open()
    chat.wait()
    assert prompts(chat) == ["First", "Second, edited", "Fourth"]
    assert chat.refusal("edit_queued", second.pk, text="Late") == "That message has already been sent."


def test_stop_pauses_the_queue_until_it_is_resumed(chat, gate):
    chat.start("Second")
    chat.stop()
    assert prompts(chat) == ["First"]
    assert "The queue is paused." in chat.page()
    chat.post("resume_queue")
    chat.wait()
    assert prompts(chat) == ["First", "Second"]


def test_a_failed_turn_keeps_what_was_queued(chat, model):
    model.will(Reply([gate := model.gate()], [Call("glob", {"pattern": "*"})]), Failure(401, "No"))
    chat.start("First")
    chat.start("Second")
    gate.open()
    assert chat.wait().state == "failed"
    assert chat.session.queue.get(waiting=True).text == "Second"


def test_steering_reaches_the_model_between_steps_and_is_not_a_prompt(chat, model):
    model.will(Reply([gate := model.gate()], [Call("glob", {"pattern": "*"})]))
    chat.start("First")
    gate.wait()
    chat.start("Use tabs", steer="")
    gate.open()
    assert chat.wait().number == 1
    assert model.requests[1]["messages"][-1]["content"].endswith("Use tabs")
    assert "Use tabs" not in chat.get("prompts", 1)
    steering = chat.session.entries.get(text="Use tabs")
    assert "must be a prompt" in chat.refusal("rewind", 1, steering.seq)


def test_steering_during_the_last_answer_is_still_answered(chat, gate, model):
    chat.start("One more thing", steer="")
    gate.open()
    chat.wait()
    assert "One more thing" in model.last_seen


def test_one_message_sent_from_many_places_at_once_runs_once(chat):
    token, version = uuid.uuid4(), chat.version

    def send(_):
        queue.send(Session.objects.get(pk=chat.id), version, "Once", token=token)
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(send, range(6)))
    chat.wait()
    assert prompts(chat) == ["Once"]


def test_different_messages_sent_at_once_all_run_one_at_a_time(chat):
    version = chat.version

    def send(number):
        queue.send(Session.objects.get(pk=chat.id), version, f"Message {number}")
        connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(send, range(6)))
    eventually(lambda: chat.wait().number == 6)
    assert sorted(prompts(chat)) == [f"Message {number}" for number in range(6)]


def test_the_queue_holds_fifty_messages(chat, gate):
    for number in range(50):
        chat.start(f"Message {number}")
    assert "50 messages are already queued" in chat.refusal("send", 1, text="Too many")
