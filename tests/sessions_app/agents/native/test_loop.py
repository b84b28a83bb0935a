import threading

from review_app import recording
from sessions_app.agents.native import loop
from sessions_app.models import Turn
from sessions_app.runner import leases
from tests.support.model_server import Call, Reply
from tests.support.waiting import eventually


def test_ten_identical_failures_end_the_turn(chat, model):
    model.otherwise = lambda body: Reply(calls=[Call("read", {"file_path": "missing"})])
    turn = chat.send("Go")
    assert "the same call failed 10 times in a row" in turn.error
    assert turn.steps.count() == 10
    assert ">Continue</button>" in chat.page()


def test_a_turn_ends_at_its_limit_of_requests(chat, model, monkeypatch):
    monkeypatch.setattr(loop, "MAX_REQUESTS", 3)
    model.otherwise = lambda body: Reply(calls=[Call("read", {"file_path": "README.md"})])
    assert "after 3 model requests" in chat.send("Go").error


def test_an_answer_that_reaches_the_output_limit_is_kept_and_says_so(chat, model):
    model.will(Reply(["As far as"], too_long=True))
    turn = chat.send("Go")
    assert (turn.last_answer(), turn.state) == ("As far as", "failed")
    assert "output limit" in turn.error


def test_stop_keeps_the_words_that_had_arrived(chat, model):
    model.will_say("So far, ", "so good", model.gate(), " and never this")
    chat.start("Go")
    eventually(lambda: "so good" in chat.page())
    assert chat.stop().last_answer() == "So far, so good"
    assert chat.send("go on").state == "completed"


def test_a_write_that_lands_while_the_turn_stops_is_reported_as_made(chat, model, folder, monkeypatch):
    writing, stopping, write = threading.Event(), threading.Event(), recording.write_for_step

    def slow_disk(*arguments, **options):
        writing.set()
        stopping.wait(30)
        return write(*arguments, **options)

    monkeypatch.setattr(recording, "write_for_step", slow_disk)
    model.will_call("write", file_path="a.txt", content="a\n")
    model.will_hang()
    chat.start("Go")
    assert writing.wait(30)
    chat.post("stop")
    threading.Timer(0.3, stopping.set).start()
    turn = chat.wait()
    assert (turn.state, turn.steps.get().state, turn.change_set.total_files) == ("stopped", "settled", 1)


def test_a_runner_that_lost_its_lease_starts_nothing_more(chat, model, folder):
    model.will(Reply([gate := model.gate()], [Call("write", {"file_path": "late.txt", "content": "x"})]))
    chat.start("Go")
    gate.wait()
    Turn.objects.update(state="failed")
    gate.open()
    eventually(lambda: not leases.held_here)
    assert not (folder / "late.txt").exists()


def test_a_chat_without_a_workspace_has_no_file_or_command_tools(make_chat, owner, model):
    chat = make_chat(owner, None)
    assert chat.call("read", file_path="/etc/hostname").state == "failed"
    assert not {"read", "write", "bash", "grep"} & {tool["function"]["name"] for tool in model.requests[0]["tools"]}
