import os

import pytest

from review_app.errors import Refusal
from sessions_app.sandbox.git import git_under
from sessions_app.sandbox.policy import chat_access
from tests.support.git import git


def test_git_takes_bytes_and_writes_only_where_the_chat_may(chat, folder, scratch):
    confined = git_under(chat_access(chat.session))
    blob = confined.line("hash-object", "-w", "--stdin", stdin=b"\xff\0")
    assert confined.run("cat-file", "blob", blob) == b"\xff\0"
    assert git(folder, "cat-file", "-s", blob) == "2\n"
    with pytest.raises(Refusal, match="git init failed"):
        confined.run("init", str(scratch / "outside"))
    assert not (scratch / "outside").exists()


@pytest.mark.slow
def test_git_that_runs_out_of_time_is_refused_and_leaves_no_process(chat, folder):
    os.mkfifo(folder / "alive")
    with open(os.open(folder / "alive", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as alive:
        stall = "alias.stall=!exec 3> alive; printf x >&3; sleep 100 & wait"
        with pytest.raises(Refusal, match="did not finish within 3 seconds"):
            git_under(chat_access(chat.session)).run("-c", stall, "stall", seconds=3)
        # A FIFO ends once no process has it open for writing.
        assert (alive.read(1), alive.read(1)) == (b"x", b"")
