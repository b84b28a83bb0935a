"""`oda run` between two pipes."""

import json
import os
import subprocess
import sys

import pytest

from sessions_app.management import piped_input
from sessions_app.models import Attachment, Session, Turn
from sessions_app.runner import limits
from tests.support.server import oda_command, oda_environment


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of the command's standard input."""
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        monkeypatch.setattr(piped_input, "SILENCE_SECONDS", 0.01)
        yield pipe


@pytest.mark.parametrize(
    ("piped", "seen", "note"),
    [
        (b"+a new line\n", "+a new line", "gets all its text."),
        (b"caf\xe9\n", "café", "read as Windows-1252"),
        (b"\0\1\2", "only its name", "gets only its name"),
        (b"start" + b"\n" * 60_000 + b"the end", "the end", "only the start and end"),
        (b"\n", "Review", "is empty"),
    ],
    ids=["text", "not UTF-8", "binary", "long", "empty"],
)
def test_piped_input_is_attached_and_a_note_says_what_the_model_gets(command, model, pipe, piped, seen, note):
    pipe.write(piped)
    pipe.close()
    done = command("run", "Review", "--json")
    assert (done.json["state"], seen in model.last_seen, note in done.stderr) == ("completed", True, True)


def test_a_silent_pipe_is_left_and_one_that_has_begun_is_waited_for(owner, pipe):
    notes = []
    assert piped_input.attach(owner, notes.append) == []
    assert "silent" in notes[0]

    def go_on(note):
        if "Waiting" in note:
            pipe.write(b"late")
            pipe.close()

    pipe.write(b"early ")
    assert piped_input.attach(owner, go_on)[0].parts.get().text == "early late"


def test_a_redirected_file_is_attached_and_dev_null_is_no_input(owner, folder, monkeypatch):
    for path, count in [(folder / "README.md", 1), (os.devnull, 0)]:
        notes = []
        with open(path) as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            assert len(piped_input.attach(owner, notes.append)) == len(notes) == count


@pytest.mark.parametrize(("limit", "folder_name", "cause"), [(4, ".", "larger than"), (100, "gone", "no folder")])
def test_a_refused_run_keeps_nothing_of_its_input(command, pipe, monkeypatch, limit, folder_name, cause):
    monkeypatch.setattr(limits, "ATTACHMENT_BYTES", limit)
    pipe.write(b"12345")
    pipe.close()
    done = command("run", "Review", "--workspace", folder_name)
    assert (done.code, cause in done.stderr, Attachment.objects.count(), Session.objects.count()) == (2, True, 0, 0)


def test_events_come_a_line_each_and_end_with_the_result(command, model):
    model.will_call("read", file_path="README.md")
    *events, result = map(json.loads, command("run", "Go", "--events").stdout.splitlines())
    assert [event["type"] for event in events] == ["turn_started", "message", "step_started", "step_ended", "answer"]
    plain = command("run", "Go", "--json").json
    assert (result.pop("type"), result.keys(), result["answer"]) == ("result", plain.keys(), "Done.")


@pytest.mark.slow
def test_a_closed_pipe_gives_no_traceback_and_the_turn_still_ends(model, owner, folder):
    model.will_call("write", file_path="a.txt", content="a\n")
    reading, writing = os.pipe()
    os.close(reading)
    streams = {"stdin": subprocess.DEVNULL, "stdout": writing, "stderr": subprocess.PIPE}
    done = subprocess.run(oda_command("run", "Go"), env=oda_environment(**model.environment), cwd=folder, **streams)
    os.close(writing)
    assert (done.returncode, done.stderr, Turn.objects.get().state) == (141, b"", "completed")
