import os
import random
import re
import time
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from review_app.diffs import ranges
from review_app.models import Blob, ChangeSet, FileWrite, Manifest, Restore
from review_app.recording import retention
from review_app.recording.snapshots import manifest
from review_app.restoring import restore
from review_app.storage import store
from tests.review_app.chat import GIT, Chat, card
from tests.support.stored import stored_bytes


def states(chat):
    return [ranges.combined([turn])[0].state for turn in chat.turns]


def test_content_past_either_limit_is_retired_and_cards_stay(chat):
    other = Chat(chat.owner_id, chat.access)
    for number in range(4):
        chat.turn_writing({"a": b"%d\n" % number})
    for number in range(2):
        other.turn_writing({"b": b"b%d\n" % number})
    ChangeSet.objects.filter(pk=other.turns[0].pk).update(finished=timezone.now() - timedelta(days=31))
    planned = retention.prune(turns=2, dry_run=True)
    assert states(chat) == [""] * 4
    assert retention.prune(turns=2) == planned
    assert (planned.turns, planned.blobs) == (3, 1)
    assert (states(chat), states(other)) == (["retired", "retired", "", ""], ["retired", ""])
    assert card(chat.turns[0]) == {"a": ("created", 1, 0)}
    assert retention.prune(turns=2) == retention.Freed()


@pytest.mark.slow
@pytest.mark.sqlite_only(reason="PostgreSQL vacuums by itself")
def test_command_shrinks_the_database_file(chat, capsys):
    chat.turn_writing({f"{number}.bin": random.Random(number).randbytes(1_000_000) for number in range(12)})
    retention.prune()
    size = os.path.getsize(connection.settings_dict["NAME"])
    assert stored_bytes(chat.owner_id) > 12_000_000
    call_command("prune_changes", "--days", "0")
    assert re.fullmatch(
        r"Retired 1 turn and freed 11\.\d MB \(\d\d stored files, 2 snapshots\)\.\n", capsys.readouterr().out
    )
    assert size - os.path.getsize(connection.settings_dict["NAME"]) > 11_000_000


def test_pruning_spares_a_running_turn(chat, folder):
    with chat.turn():
        (folder / "README.md").write_text("command\n")
        retention.prune(days=0, turns=0)
    assert ranges.combined(chat.turns)[0].sides == (b"# Sample\n", b"command\n")


def test_pruning_spares_what_a_snapshot_has_stored_but_not_yet_listed(chat, folder, monkeypatch):
    save = manifest.save
    monkeypatch.setattr(manifest, "save", lambda *args: retention.prune(days=0) and save(*args))
    assert chat.diff_of("a", b"old\n", b"new\n").sides == (b"old\n", b"new\n")


def test_what_a_restore_overwrote_outlasts_every_setting_for_thirty_days(chat, folder):
    chat.turn_writing({"README.md": b"new\n"})
    (folder / "README.md").write_text("only copy\n")
    done = chat.rewind(everything=True)
    retention.forget_chat(chat.key)
    retention.prune(days=0, turns=0)
    restore.undo(done, chat.access, GIT)
    assert (folder / "README.md").read_text() == "only copy\n"
    for model in (Restore, FileWrite):
        model.objects.update(created=timezone.now() - timedelta(days=31))
    retention.prune(days=0)
    assert not Blob.objects.exists()


def test_turn_after_everything_was_pruned_is_recorded_in_full(chat):
    chat.turn_writing({"a": b"1\n"})
    retention.prune(days=0)
    assert (Manifest.objects.count(), Blob.objects.count()) == (0, 0)
    assert chat.diff_of("a", b"1\n", b"2\n").sides == (b"1\n", b"2\n")


def test_owners_never_share_content(chat, outsider):
    turn = chat.turn_writing({"a": b"private\n"})
    assert store.fetch(outsider.pk, turn.files.get().after) is None


@pytest.mark.parametrize(("keep", "expected"), [("all", [""]), ("cards", ["retired"]), ("none", [])])
def test_restart_keeps_what_the_setting_says(chat, settings, keep, expected):
    settings.ODA_KEEP_CHANGES = keep
    chat.turn_writing({"a": b"1\n"})
    retention.start_of_run()
    assert [diff.state for diff in ranges.combined(chat.turns)] == expected
    assert ChangeSet.objects.get().total_files == len(expected)


@pytest.mark.slow
def test_turns_keep_their_content_while_another_process_prunes_without_pause(chat, folder, scratch):
    script = f"""
        from review_app.recording import retention
        started = pathlib.Path({str(scratch)!r}, "started")
        started.touch()
        while started.exists():
            retention.prune(days=1, turns=1)
    """
    pruner = chat.start_process(script)
    try:
        while not (scratch / "started").exists() and pruner.poll() is None:
            time.sleep(0.05)
        for number in range(20):
            # The same few contents recur, so that turns reuse blobs which are about to be pruned.
            before, after = b"%d\n" % (number % 5), b"%d\n" % ((number + 2) % 5)
            assert chat.diff_of("a", before, after).sides == (before, after)
    finally:
        (scratch / "started").unlink(missing_ok=True)
        assert pruner.wait() == 0
