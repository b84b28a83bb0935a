import os
import shutil
import signal

import pytest
from django.utils import timezone

from review_app.errors import Refusal
from review_app.models import Checkout, Report
from review_app.recording import retention
from review_app.restoring import items, moves, restore, rewriting
from review_app.storage import copies
from sessions_app.models import Entry
from sessions_app.pages.restore_reports import ReportView
from tests.review_app.chat import GIT, Chat, access_to, card, fingerprint
from tests.support.git import commit_all, git


def offered(chat, start=0):
    return {item.name: (item.group, item.action, item.ticked) for item in chat.plan(start)}


def test_only_the_edited_file_is_written_whatever_was_committed_since(chat, folder):
    (folder / "m.py").write_text("old\n")
    chat.turn_writing({"m.py": b"new\n"})
    commit_all(folder)
    commit_all(folder)
    (folder / "staged.txt").write_text("s\n")
    git(folder, "add", "staged.txt")
    before = fingerprint(folder)
    assert chat.rewind().report() == Report(restored=["m.py"])
    assert {path.name for path, _ in before.items() ^ fingerprint(folder).items()} == {"m.py"}
    assert (folder / "m.py").read_text() == "old\n"


def test_mixed_line_endings_return_whatever_git_would_convert(chat, folder):
    git(folder, "config", "core.autocrlf", "true")
    (folder / ".gitattributes").write_text("* text=auto\n")
    (folder / "f").write_bytes(b"p\nq\r\n")
    chat.turn_writing({"f": b"x\n"})
    chat.rewind()
    assert (folder / "f").read_bytes() == b"p\nq\r\n"


def test_odd_names_are_listed_previewed_and_restored(chat, folder):
    names = ["-x.txt", "账单.txt", os.fsdecode(b"\xff.txt")]
    for name in names:
        (folder / name).write_text("old\n")
    turn = chat.turn_writing(dict.fromkeys(names, b"new\n"))
    assert list(card(turn)) == ["-x.txt", "账单.txt", "\\xff.txt"]
    for item in chat.plan():
        assert chat.preview(item.key).sides == (b"new\n", b"old\n")
    chat.rewind()
    assert {(folder / name).read_text() for name in names} == {"old\n"}


def test_modes_hold_through_edit_rewind_and_undo(chat, folder):
    def modes():
        return {path.name: path.stat().st_mode & 0o777 for path in folder.glob("*.sh")}

    umask = os.umask(0o022)
    try:
        (folder / "run.sh").touch(0o755)
        (folder / "secret.sh").touch(0o600)
        chat.turn_writing(dict.fromkeys(["run.sh", "secret.sh", "new.sh"], b"x\n"))
        assert modes() == {"run.sh": 0o755, "secret.sh": 0o600, "new.sh": 0o644}
        done = chat.rewind()
        assert modes() == {"run.sh": 0o755, "secret.sh": 0o600}
        restore.undo(done, chat.access, GIT)
        assert modes() == {"run.sh": 0o755, "secret.sh": 0o600, "new.sh": 0o644}
    finally:
        os.umask(umask)


def test_other_chats_file_keeps_its_text(chat, folder):
    other = Chat(chat.owner_id, chat.access)
    with chat.turn(), other.turn():
        chat.write("a.py", b"A\n")
        other.write("b.py", b"B\n")
    assert chat.rewind(everything=True).report() == Report(deleted=["a.py"])
    assert (folder / "b.py").read_text() == "B\n"


def test_retired_copy_leaves_the_file_untouched_and_is_reported(chat, folder):
    retention.retire([chat.turn_writing({"README.md": b"new\n"})])
    assert chat.rewind().report() == Report(skipped=[("README.md", items.RETIRED)])
    assert chat.rewind(everything=True).report() == Report(skipped=[("README.md", items.RETIRED)])
    assert (folder / "README.md").read_text() == "new\n"


def test_file_without_a_copy_is_never_taken_for_one_that_did_not_exist(chat, folder, settings):
    settings.ODA_COMPARE_BYTES, settings.ODA_RESTORE_BYTES, settings.ODA_WORKSPACE_BYTES = 20, 40, 10
    settings.ODA_SAFETY_BYTES = 0
    for name, size in {"huge": 50, "large": 30, "past-cap": 15}.items():
        (folder / name).write_text("x" * size)
    with chat.turn():
        chat.write("huge", b"small")
        chat.write("large", b"small")
        (folder / "past-cap").write_text("y" * 16)
    skipped = [("past-cap", items.NOT_RECORDED)]
    assert chat.rewind(everything=True).report() == Report(restored=["huge", "large"], skipped=skipped)


def test_large_file_is_overwritten_only_once_there_is_a_copy_for_undo(chat, folder, settings, monkeypatch):
    settings.ODA_COMPARE_BYTES = settings.ODA_RESTORE_BYTES = 40
    chat.turn_writing({"README.md": b"new\n"})
    (folder / "README.md").write_text("x" * 50)
    with monkeypatch.context() as full:
        full.setattr(copies, "room_on_disk", lambda: 0)
        assert "nearly full" in dict(chat.rewind(everything=True).report().skipped)["README.md"]
    done = chat.rewind(everything=True)
    assert done.report() == Report(restored=["README.md"])
    restore.undo(done, chat.access, GIT)
    assert (folder / "README.md").read_text() == "x" * 50


def test_changes_by_someone_else_are_offered_unticked(chat, folder):
    with chat.turn():
        (folder / "in.csv").write_text("mine\n")
        (folder / "README.md").unlink()
        (folder / "README.md").symlink_to("in.csv")
    assert offered(chat) == {"README.md": (3, "restore", False), "in.csv": (3, "delete", False)}
    assert [name for name, _ in chat.rewind().report().skipped] == ["README.md", "in.csv"]
    done = chat.rewind(everything=True)
    assert ((folder / "README.md").read_text(), (folder / "in.csv").exists()) == ("# Sample\n", False)
    restore.undo(done, chat.access, GIT)
    assert (os.readlink(folder / "README.md"), (folder / "in.csv").read_text()) == ("in.csv", "mine\n")


def test_persons_later_edit_is_left_alone_unless_they_ask(chat, folder):
    chat.turn_writing({"README.md": b"new\n"})
    (folder / "README.md").write_text("new\nmine\n")
    assert chat.rewind().report() == Report(skipped=[("README.md", items.CHANGED_OUTSIDE)])
    done = chat.rewind(everything=True)
    assert (folder / "README.md").read_text() == "# Sample\n"
    restore.undo(done, chat.access, GIT)
    assert (folder / "README.md").read_text() == "new\nmine\n"


@pytest.mark.parametrize("edited_before_prepare", [True, False])
def test_edit_made_while_the_dialog_is_open_is_left_alone(chat, folder, edited_before_prepare):
    chat.turn_writing({"README.md": b"new\n"})
    keys = [item.key for item in chat.plan()]
    if edited_before_prepare:
        (folder / "README.md").write_text("mine\n")
    prepared = chat.prepare(keys)
    (folder / "README.md").write_text("mine\n")
    restore.carry_out(prepared, chat.access, GIT)
    assert prepared.report() == Report(skipped=[("README.md", moves.CHANGED_SINCE_CHOSEN)])
    assert ((folder / "README.md").read_text(), prepared.can_undo) == ("mine\n", False)


def test_line_added_between_turns_survives_both_rewinds(chat, folder):
    chat.turn_writing({"r.md": b"one\n"})
    (folder / "r.md").write_text("one\nmine\n")
    chat.turn_writing({"r.md": b"two\n"})
    assert chat.rewind(1).report().restored == ["r.md"]
    chat.turns.pop()
    assert chat.rewind(0).report() == Report(skipped=[("r.md", items.CHANGED_OUTSIDE)])
    assert (folder / "r.md").read_text() == "one\nmine\n"


def test_writes_by_another_version_keep_the_file_ticked(chat):
    chat.turn_writing({"README.md": b"first try\n"})
    chat.turn_writing({"README.md": b"retry\n"})
    chat.turns.pop()
    assert offered(chat) == {"README.md": (1, "restore", True)}


def test_folders_made_for_a_file_go_with_it_unless_they_hold_more(chat, folder):
    (folder / "mine").mkdir()
    chat.turn_writing({"mine/a/b/1.txt": b"1", "mine/a/b/2.txt": b"2", "c/3.txt": b"3"})
    (folder / "c/kept.txt").touch()
    chat.rewind()
    assert (list((folder / "mine").iterdir()), os.listdir(folder / "c")) == ([], ["kept.txt"])


def test_restore_obeys_the_sandbox(chat, folder, scratch):
    chat.turn_writing({"out/f.txt": b"x", "README.md": b"x"})
    prepared = chat.prepare([item.key for item in chat.plan()])
    shutil.move(folder / "out", scratch / "ws-old")
    (folder / "out").symlink_to(scratch / "ws-old")
    restore.carry_out(prepared, access_to(folder, protected=(folder / "README.md",)), GIT)
    assert prepared.report().skipped == [
        ("README.md", "[sandbox: file access denied under workspace-write mode]"),
        ("out/f.txt", "a folder on its path is now a link or a file"),
    ]
    assert (scratch / "ws-old/f.txt").exists()


def test_looking_writes_nothing(chat, folder):
    chat.turn_writing({"a.txt": b"x", "README.md": b"x"})
    before = fingerprint(folder)
    chat.prepare([item.key for item in chat.plan()])
    assert fingerprint(folder) == before


def test_undo_skips_a_file_changed_since_and_can_try_it_again(chat, folder):
    chat.turn_writing({"README.md": b"new\n", "a.txt": b"a\n"})
    done = chat.rewind()
    (folder / "README.md").write_text("mine\n")
    restore.undo(done, chat.access, GIT)
    assert done.undo_report() == Report(restored=["a.txt"], skipped=[("README.md", moves.CHANGED_SINCE_RESTORE)])
    with pytest.raises(Refusal, match="already been undone"):
        restore.undo(done, chat.access, GIT)
    assert (folder / "README.md").read_text() == "mine\n"
    (folder / "README.md").write_text("# Sample\n")
    restore.undo(done, chat.access, GIT)
    assert ((folder / "README.md").read_text(), done.can_undo) == ("new\n", False)
    with pytest.raises(Refusal, match="already been undone"):
        restore.undo(done, chat.access, GIT)


@pytest.mark.parametrize(
    ("dies_in", "after", "restored"), [("os.rename", 1, ["a"]), ("disk.flush_folder", 0, ["a", "b", "c"])]
)
def test_kill_halfway_leaves_whole_files_a_true_report_and_a_working_undo(chat, folder, dies_in, after, restored):
    for name in "abc":
        (folder / name).write_text("old")
    chat.turn_writing(dict.fromkeys("abc", b"new"))
    prepared = chat.prepare([item.key for item in chat.plan()])
    script = f"""
        from review_app.restoring import restore
        from review_app.storage import disk
        calls = iter([{dies_in}] * {after} + [die])
        {dies_in} = lambda *args, **kwargs: next(calls)(*args, **kwargs)
        restore.carry_out(Restore.objects.get(), chat.access, GIT)
    """
    assert chat.start_process(script).wait() == -signal.SIGKILL
    assert [(folder / name).read_text() for name in "abc"] == ["old" if name in restored else "new" for name in "abc"]
    Checkout.objects.update(lease_until=timezone.now())
    restore.finish_abandoned()
    assert (prepared.report().restored, len(prepared.report().skipped)) == (restored, 3 - len(restored))
    restore.undo(prepared, chat.access, GIT)
    restore.carry_out(prepared, chat.access, GIT)
    assert [(folder / name).read_text() for name in "abc"] == ["new"] * 3
    assert sorted(os.listdir(folder)) == [".git", "README.md", "a", "b", "c"]


def test_a_restore_that_stopped_halfway_is_finished_by_any_process_and_says_how_far_it_came(chat, folder, monkeypatch):
    chat.turn_writing(dict.fromkeys("abc", b"new"))
    prepared = chat.prepare([item.key for item in chat.plan()])
    monkeypatch.setattr(rewriting, "BATCH_FILES", 1)
    unlink = os.unlink

    def fall_asleep(name, **options):
        Checkout.objects.update(lease_until=timezone.now())
        unlink(name, **options)

    monkeypatch.setattr(os, "unlink", fall_asleep)
    with pytest.raises(Refusal, match="gave up its hold"):
        restore.carry_out(prepared, chat.access, GIT)
    stopped = "the restore stopped before it reached this file"
    assert prepared.report() == Report(deleted=["a"], skipped=[("b", stopped), ("c", stopped)])
    assert ReportView(Entry(data={"kind": "restore"}), prepared).heading == "Only 1 of 3 files were put back"
