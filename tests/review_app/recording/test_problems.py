import time

from django.db import OperationalError
from django.utils import timezone

from review_app import recording
from review_app.models import Blob, ChangedFile, ChangeSet, Manifest
from review_app.recording.snapshots import reader
from review_app.storage import store
from tests.review_app.chat import card

CREATED = ("created", 1, 0)


def full_disk(*args, **kwargs):
    raise OperationalError("database or disk is full")


def test_without_git_steps_are_listed_and_the_gap_is_told(chat, monkeypatch, caplog):
    monkeypatch.setenv("PATH", "/nonexistent")
    turn = chat.turn_writing({"README.md": b"# Sample\n" + b"x\n" * 6000})
    assert card(turn) == {"README.md": ("modified", 6000, 0)}
    assert "workspace-changes: git is unavailable; only file-tool edits are summarized" in caplog.messages
    assert "Git is not available" in turn.problem


def test_damaged_index_falls_back_to_steps(chat, folder):
    (folder / ".git/index").write_bytes(b"nonsense" * 10)
    turn = chat.turn_writing({"a.txt": b"x\n"})
    assert card(turn) == {"a.txt": CREATED}
    assert "could not read the folder" in turn.problem


def test_timed_out_turn_records_no_changes_and_says_so(chat, settings):
    settings.ODA_SNAPSHOT_SECONDS = 0
    turn = chat.turn_writing({"a.txt": b"x\n"})
    assert card(turn) == {}
    assert "took more than 0 seconds" in turn.problem


def test_first_reading_resumes_after_a_timeout(owner, access, folder, monkeypatch):
    monkeypatch.setattr(reader, "RACY_SECONDS", -1)
    for number in range(599):
        (folder / f"{number}.txt").write_text(str(number))
    with monkeypatch.context() as clock:

        def run_out_of_time(done, total):
            if done == 500:
                clock.setattr(time, "monotonic", lambda: float("inf"))

        assert not recording.warm(owner.pk, access, run_out_of_time)
    seen = []
    assert recording.warm(owner.pk, access, lambda *step: seen.append(step))
    assert (seen[1], Manifest.objects.filter(extent__isnull=True).count()) == ((100, 100), 1)
    assert Blob.objects.count() == 600 + len(["HEAD", "main", "index"])


def test_failed_store_keeps_the_card(chat, folder, monkeypatch, caplog):
    with chat.turn() as turn:
        (folder / "a.txt").write_text("x\n")
        monkeypatch.setattr(store, "keep", full_disk)
    assert card(turn) == {"a.txt": ("created", None, None)}
    assert "workspace-changes: could not keep stored content: database or disk is full" in caplog.messages
    assert "could not be kept" in turn.problem


def test_card_that_cannot_be_saved_is_not_taken_for_no_changes(chat, monkeypatch, caplog):
    monkeypatch.setattr(ChangedFile.objects, "bulk_create", full_disk)
    turn = chat.turn_writing({"a.txt": b"x\n"})
    assert "workspace-changes: durable summaries unavailable: database or disk is full" in caplog.messages
    assert "could not save" in ChangeSet.objects.get(pk=turn.pk).problem


def test_files_past_the_workspace_cap_are_listed_without_contents(chat, folder, settings):
    settings.ODA_WORKSPACE_BYTES = 20
    (folder / "z.txt").write_text("z" * 30)
    with chat.turn() as turn:
        (folder / "z.txt").write_text("y" * 31)
    assert card(turn) == {"z.txt": ("modified", None, None)}


def test_step_on_a_file_past_the_workspace_cap_is_compared_in_full(chat, settings):
    settings.ODA_WORKSPACE_BYTES = 1
    assert card(chat.turn_writing({"README.md": b"other\n"})) == {"README.md": ("modified", 1, 1)}


def test_turn_found_long_after_a_crash_ignores_the_folder(chat, folder):
    turn = chat.begin()
    chat.write("a.txt", b"x\n")
    (folder / "a.txt").write_text("a week\nof\nwork\n")
    (folder / "later.txt").write_text("x\n")
    recording.finish(turn, chat.access, interrupted_at=timezone.now())
    recording.finish(turn, chat.access)
    assert card(turn) == {"a.txt": CREATED}


def test_a_lock_that_cannot_be_taken_is_a_problem_of_the_recording_and_not_of_the_turn(chat, settings, scratch):
    settings.ODA_DATA_DIR = scratch / "gone"
    with chat.turn() as turn:
        pass
    assert turn.problem.startswith("Oda could not save its record")
