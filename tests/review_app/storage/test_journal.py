import errno
import os
import signal

import pytest
from django.db import OperationalError

from review_app import recording
from review_app.access import Denied
from review_app.errors import Refusal
from review_app.models import FileWrite
from review_app.state import digest
from review_app.storage import disk, journal, store
from tests.review_app.chat import Chat, access_to, card, fingerprint


def test_bytes_land_exactly_and_three_writes_make_one_row(chat, folder):
    with chat.turn() as turn:
        for content in (b"v1", b"\xef\xbb\xbfa\r\n", b"hi  \n\n"):
            chat.write("new/deep/f.txt", content)
            assert (folder / "new/deep/f.txt").read_bytes() == content
    assert card(turn) == {"new/deep/f.txt": ("created", 2, 0)}


@pytest.mark.parametrize("expected", [None, digest(b"something else")])
def test_file_that_is_not_as_the_caller_saw_it_is_left_alone(chat, folder, expected):
    with pytest.raises(journal.Stale):
        recording.write_for_step(chat.begin(), chat.access, folder / "README.md", b"x", expected=expected, step_key=1)
    assert ((folder / "README.md").read_text(), FileWrite.objects.count()) == ("# Sample\n", 0)


def test_save_made_while_the_journal_commits_is_not_overwritten(chat, folder, monkeypatch):
    chat.begin()
    monkeypatch.setattr(store, "keep", lambda *args: (folder / "README.md").write_text("mine\n"))
    with pytest.raises(journal.Stale):
        chat.write("README.md", b"theirs\n")
    assert ((folder / "README.md").read_text(), FileWrite.objects.count()) == ("mine\n", 0)
    assert not list(folder.glob(".oda-*"))


def test_write_through_a_link_keeps_the_link(chat, folder):
    (folder / "link").symlink_to("README.md")
    recording.write_for_step(
        chat.begin(), chat.access, folder / "link", b"x", expected=digest(b"# Sample\n"), step_key=1
    )
    assert ((folder / "link").is_symlink(), (folder / "README.md").read_text()) == (True, "x")


def test_other_name_of_a_hard_link_keeps_its_bytes(chat, folder, scratch):
    os.link(folder / "README.md", scratch / "outside")
    chat.turn_writing({"README.md": b"x"})
    assert (scratch / "outside").read_text() == "# Sample\n"


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_owner_is_kept(chat, folder):
    os.chown(folder / "README.md", 1234, 4321)
    chat.turn_writing({"README.md": b"x"})
    assert ((folder / "README.md").stat().st_uid, (folder / "README.md").stat().st_gid) == (1234, 4321)


@pytest.mark.parametrize("name", ["out/new/f.txt", "../ws-old/g.txt", ".git/hooks/pre-commit"])
def test_write_outside_the_limits_is_denied_and_makes_no_folder(owner, folder, scratch, name):
    (scratch / "ws-old").mkdir()
    (folder / "out").symlink_to(scratch / "ws-old")
    chat = Chat(owner.pk, access_to(folder, protected=(folder / ".git/hooks",)))
    before = fingerprint(scratch)
    with pytest.raises(Denied, match=r"^\[sandbox: file access denied under workspace-write mode\]$"):
        chat.turn_writing({name: b"x"})
    assert fingerprint(scratch) == before


def test_folder_swapped_after_the_check_does_not_slip_through(chat, folder, scratch, monkeypatch):
    (scratch / "elsewhere").mkdir()
    chat.begin()
    monkeypatch.setattr(store, "keep", lambda *args: (folder / "d").symlink_to(scratch / "elsewhere"))
    with pytest.raises(Refusal):
        chat.write("d/f.txt", b"x")
    assert not list((scratch / "elsewhere").iterdir())


@pytest.mark.parametrize(
    ("make", "message"),
    [(os.mkfifo, "not a regular file"), (os.mkdir, "not a regular file"), (lambda p: p.touch(0o444), "read-only")],
)
def test_special_and_read_only_files_are_refused(chat, folder, make, message):
    make(folder / "odd")
    with pytest.raises(Refusal, match=f'^cannot write "odd": .*{message}$'):
        chat.turn_writing({"odd": b"x"})


@pytest.mark.parametrize(
    ("module", "name", "error"),
    [(store, "keep", OperationalError("no space left")), (os, "fsync", OSError(errno.ENOSPC, "No space left"))],
)
def test_full_disk_refuses_the_write_and_keeps_the_file(chat, folder, monkeypatch, module, name, error):
    def fail(*args):
        raise error

    chat.begin()
    monkeypatch.setattr(module, name, fail)
    with pytest.raises(Refusal, match="no space left"):
        chat.write("README.md", b"x")
    assert ((folder / "README.md").read_text(), FileWrite.objects.count()) == ("# Sample\n", 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dies_in", "expected"), [("os.rename", {}), ("disk.flush_folder", {"README.md": ("modified", 1, 1)})]
)
def test_kill_during_a_write_leaves_a_whole_file_and_a_true_card(chat, folder, dies_in, expected):
    chat.begin()
    script = f"from review_app.storage import disk; {dies_in} = die; chat.write('README.md', b'new')"
    assert chat.start_process(script).wait() == -signal.SIGKILL
    assert store.fetch(chat.owner_id, FileWrite.objects.get().before) == b"# Sample\n"
    assert card(chat.finish()) == expected
    assert FileWrite.objects.count() == len(expected)
    assert not list(folder.glob(disk.STAGED_PATTERN))


@pytest.mark.slow
def test_processes_that_append_to_one_file_lose_no_update(chat, folder):
    chat.turn_writing({"log": b""})
    script = """
        from review_app import recording
        from review_app.state import digest
        from review_app.storage import journal
        log = folder / "log"
        written = 0
        while written < 15:
            seen = log.read_bytes()
            try:
                expected = digest(seen)
                recording.write_for_step(chat.turns[0], chat.access, log, seen + b"x\\n", expected=expected, step_key=1)
                written += 1
            except journal.Stale:
                pass
    """
    assert [process.wait() for process in [chat.start_process(script) for _ in range(3)]] == [0, 0, 0]
    assert (folder / "log").read_bytes() == b"x\n" * 45
    assert card(chat.turns[0]) == {"log": ("created", 45, 0)}


def test_a_write_that_fails_leaves_no_folder_behind(chat, folder, monkeypatch):
    def no_space(handle):
        raise OSError(errno.ENOSPC, "No space left")

    chat.begin()
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(Refusal, match="no space left"):
        chat.write("new/deep/f.txt", b"x")
    assert not (folder / "new").exists()
