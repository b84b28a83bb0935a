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
