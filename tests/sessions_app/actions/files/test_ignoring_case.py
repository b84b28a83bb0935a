"""On a disk that ignores case: a Mac's own, or the one that CASELESS_FOLDER lies on, such as an exFAT image."""

import os
import tempfile
from pathlib import Path

import pytest

from tests.support.git import commit_all, git
from tests.support.restoring import contents, run, write


@pytest.fixture
def folder(scratch):
    with tempfile.TemporaryDirectory(dir=os.environ.get("CASELESS_FOLDER", scratch)) as name:
        path = Path(name)
        (path / "README.md").write_text("# Sample\n")
        if not (path / "readme.md").exists():
            pytest.skip("this disk tells upper case from lower")
        git(path, "init", "-q", "-b", "main")
        commit_all(path)
        yield path


def test_a_file_edited_under_another_spelling_is_modified_under_its_real_name(folder, chat, model):
    model.will_call_all(("read", {"file_path": "README.md"}), write("readme.md", "New\n"), run("echo x > by-command"))
    turn = chat.send("Go")
    rows = [(file.name, file.status) for file in turn.change_set.card_files()]
    assert rows == [("README.md", "modified"), ("by-command", "created")]
    chat.rewind(turn, restore=["README.md", "by-command"])
    assert contents(folder) == {"README.md": "# Sample\n"}


def test_a_hook_cannot_be_written_under_another_spelling(folder, chat):
    assert chat.call("write", file_path=".GIT/HOOKS/x", content="echo").state == "failed"
    assert not (folder / ".git/hooks/x").exists()
