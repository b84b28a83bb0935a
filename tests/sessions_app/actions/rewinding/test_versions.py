import re
import uuid

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from sessions_app.actions.rewinding import versions
from tests.support.records import answered

REFUSED = "The new version could not be created: "


def said_to_model(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"]


def switchers(chat):
    return re.findall(r'role="group"\s+aria-label="Version (\d+) of (\d+)"', chat.page())


@pytest.fixture
def three(chat):
    return [chat.send(text) for text in ("One", "Two", "Three")]


def test_the_model_sees_exactly_the_path_of_its_version(chat, model, three):
    chat.edit(three[1], "Two, edited")
    assert said_to_model(model) == ["One", "Two, edited"]
    chat.post("switch", 1)
    chat.send("Four")
    assert said_to_model(model) == ["One", "Two", "Three", "Four"]


def test_rewind_sends_nothing_and_returns_the_message(chat, model, three):
    version = chat.rewind(three[1])
    assert (version.number, version.returned["text"], len(model.requests)) == (2, "Two", 3)
    assert [turn.number for turn in chat.turns] == [1]
    assert switchers(chat) == [("2", "2")]


def test_retry_asks_the_last_prompt_again_and_restores_nothing(chat, model, folder):
    chat.write("a.txt", "first\n", "Write a")
    chat.retry()
    assert said_to_model(model)[0] == "Write a"
    assert (folder / "a.txt").read_text() == "first\n"


@pytest.mark.slow
def test_a_switcher_counts_its_own_message_and_the_sidebar_counts_all(chat, three):
    chat.retry()
    chat.retry()
    assert switchers(chat) == [("3", "3")]
    chat.edit(three[0], "One, edited")
    assert switchers(chat) == [("2", "2")]
    chat.post("switch", 2)
    assert switchers(chat) == [("1", "2"), ("2", "3")]
    assert 'title="4 versions"' in chat.whole_page()


def test_the_map_holds_every_prompt_and_marks_the_current_path(chat, three):
    chat.edit(three[1], "Two, edited")
    nodes = re.findall(r'<button class="pick( on-path)?.*?class="grow">(.*?)<', chat.get("map", 2), re.DOTALL)
    assert [(text.strip(), bool(marked)) for marked, text in nodes] == [
        ("One", True),
        ("Two, edited", True),
        ("Two", False),
        ("Three", False),
    ]


def test_a_blank_edit_is_refused(chat, three):
    refusal = chat.refusal("edit", 1, three[0].seq, text=" \n\u3000")
    assert refusal == REFUSED + "an edited prompt must include non-whitespace text"
    assert chat.session.version_count == 1


def test_nothing_is_cut_or_switched_while_a_turn_runs(chat, model, three):
    chat.retry()
    model.will_hang()
    chat.start("Busy")
    for name, *point in (("edit", three[0].seq), ("rewind", three[0].seq), ("retry",)):
        assert chat.refusal(name, 2, *point, text="x") == REFUSED + "stop the running turn before branching"
    assert "stop the running turn" in chat.refusal("switch", 1)


def test_a_point_off_the_viewed_path_is_refused(chat, three):
    chat.rewind(three[1])
    assert "must be a prompt" in chat.refusal("rewind", 2, three[2].seq)


def test_an_edit_that_cannot_start_leaves_no_version_and_restores_nothing(chat, folder, settings):
    turn = chat.write("a.txt", "made\n")
    settings.ODA_MODEL = ""
    key = chat.restore_preview(turn)["a.txt"].key
    assert "No model is set up" in chat.refusal("edit", 1, turn.seq, text="x", confirmed="", file=key)
    assert chat.session.versions.count() == 1
    assert (folder / "a.txt").exists()


def test_a_double_click_cuts_once(chat, three):
    token = uuid.uuid4()
    for _ in range(2):
        chat.post("retry", 1, token=token)
    chat.wait()
    assert chat.session.version_count == 2


def test_a_cut_clears_the_queue(chat, model):
    gate = model.will_hang()
    chat.start("One")
    gate.wait()
    chat.start("Queued")
    chat.edit(chat.stop(), "One, edited")
    assert not chat.session.queue.filter(waiting=True).exists()
    assert said_to_model(model) == ["One, edited"]


@pytest.mark.slow
def test_depth_is_limited_and_a_deep_path_loads_in_as_few_queries(make_chat, owner):
    def queries_to_open():
        with CaptureQueriesContext(connection) as queries:
            chat.page()
        return len(queries)

    def cut_deeper(times):
        for _ in range(times):
            versions.rewind(versions.point(chat.version, [answered(chat.session) for _ in range(2)][-1]))

    chat = make_chat(owner, None)
    cut_deeper(8)
    shallow = queries_to_open()
    cut_deeper(versions.MAX_DEPTH - 8)
    assert queries_to_open() == shallow
    sibling, deeper = chat.send("First of its version"), chat.send("Second")
    assert "256 cuts deep" in chat.refusal("rewind", chat.session.current_number, deeper.seq)
    assert chat.edit(sibling, "A sibling is no deeper").state == "completed"


@pytest.mark.slow
def test_cutting_takes_the_same_queries_however_long_the_chat(chat):
    def queries_to_cut():
        turn = chat.write("a.txt", str(uuid.uuid4()))
        with CaptureQueriesContext(connection) as queries:
            chat.rewind(turn, restore=["a.txt"])
        return len(queries)

    chat.write("a.txt", "first")
    queries_to_cut()  # The first restore in a folder also makes its checkout's row.
    early = queries_to_cut()
    for _ in range(4):
        chat.write("a.txt", str(uuid.uuid4()))
    assert queries_to_cut() == early


def test_a_branch_is_a_separate_chat_with_a_copy_of_the_path(chat, model, three):
    chat.branch(three[1]).send("Elsewhere")
    assert said_to_model(model) == ["One", "Two", "Elsewhere"]
    assert len(chat.turns) == 3


def test_the_switcher_returns_to_the_latest_work_under_an_alternative(chat, three):
    chat.edit(three[0], "One, edited")
    chat.send("Next")
    chat.retry()
    for alternative, opened in ((1, 1), (2, 3)):
        chat.client.post(chat.url("switch", alternative) + "?turn=1&latest")
        assert chat.session.current_number == opened
