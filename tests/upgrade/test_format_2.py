"""A data folder of format 2 with its workspace and worktrees (see make_format_2.py), upgraded and then used."""

import gzip
import json
import os
import sqlite3
import subprocess
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from uuid import UUID

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.urls import reverse

from oda_site import bootstrap
from review_app.state import path_key
from sessions_app.history import people, stale
from sessions_app.models import Session
from sessions_app.models.schedule import ScheduledTask
from tests.support.chat import as_seen_by
from tests.support.git import git
from tests.support.reviewing import Reviewed, numbered
from tests.support.schedules import Tasks
from tests.upgrade import printed, released

pytestmark = pytest.mark.sqlite_only(reason="the data folder holds a SQLite database")

FIXTURE = Path(__file__).parent / "format_2"
MADE_IN = "/tmp/oda-format-2"
SUMMARY = gzip.decompress((FIXTURE / "printed.json.gz").read_bytes()).decode()
CHATS = json.loads(SUMMARY)["chats"]
BYTE_PATHS = {
    "review_app_changeset": ["workspace", "root"],
    "review_app_changedfile": ["path"],
    "review_app_checkout": ["path"],
    "review_app_filewrite": ["path"],
    "review_app_restoredfile": ["path"],
    "review_app_seenchange": ["path"],
    "sessions_app_worktree": ["root"],
}
TEXT_PATHS = {
    "sessions_app_memory": "workspace_path",
    "sessions_app_scheduledtask": "workspace_path",
    "sessions_app_step": "card",
    "sessions_app_workspace": "path",
}
PATH_KEYS = {
    "review_app_changedfile": "key",
    "review_app_checkout": "key",
    "review_app_filewrite": "key",
    "review_app_manifest": "root_key",
    "review_app_seenchange": "key",
    "sessions_app_thread": "file_key",
}


def relocate(database, place):
    moves = {}
    for table, columns in BYTE_PATHS.items():
        for column in columns:
            for [stored] in database.execute(f"SELECT DISTINCT {column} FROM {table} WHERE {column} > ''").fetchall():
                old = Path(os.fsdecode(stored))
                moves[old] = place / old.relative_to(MADE_IN)
                database.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", [bytes(moves[old]), stored])
    keys = [(path_key(new), path_key(old)) for old, new in moves.items()]
    for table, column in PATH_KEYS.items():
        database.executemany(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", keys)
    for table, column in TEXT_PATHS.items():
        database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", [MADE_IN, str(place)])
    # An apply can be undone for 30 days, and these files get older.
    database.execute("UPDATE review_app_restore SET created = ?", [f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S}"])
    database.commit()


def add_finished_job(database):
    database.execute(
        "INSERT INTO sessions_app_job SELECT 7, id, created, 0, created, created, id, 'Build', NULL, 'finished',"
        " '[exit code: 0]', 0, 1, 0, '' FROM sessions_app_session WHERE id = ?",
        [UUID(CHATS["applied"]).hex],
    )


@pytest.fixture
def shop(scratch, settings, transactional_db):
    """The workspace's folder, once the test's database holds the upgraded rows."""
    subprocess.run(["tar", "-xzf", FIXTURE / "folders.tar.gz", "--no-same-owner"], cwd=scratch, check=True)
    git(scratch / "shop", "worktree", "repair", *scratch.glob("workspaces/*/.worktrees/[!.]*"))
    connection.ensure_connection()
    with closing(sqlite3.connect(scratch / "data" / "oda.sqlite3")) as database:
        add_finished_job(database)
        relocate(database, scratch)
        database.backup(connection.connection)
    settings.ODA_WORKSPACES_DIR = scratch / "workspaces"
    settings.SECRET_KEY = (scratch / "data" / "secret-key").read_text()
    bootstrap.prepare_database()
    return scratch / "shop"


@pytest.fixture
def open_chat(shop, make_chat):
    return lambda name: make_chat(User.objects.get(username="owner"), shop).opened(Session.objects.get(pk=CHATS[name]))


def test_exports_and_patches_are_as_they_were(shop):
    summary = json.loads(SUMMARY.replace(MADE_IN, str(shop.parent)))
    released.assert_prints_the_same(printed.everything(), shop, summary)


@pytest.mark.slow
def test_an_apply_can_be_undone_and_the_worktree_goes_on(open_chat, shop):
    chat = open_chat("applied")
    assert "Applied to your folder" in chat.page()
    assert (shop / "prices.txt").read_text() == numbered(9, n1="mine", n9="the agent's")
    printed.output_of("undo", chat.id)
    assert (shop / "prices.txt").read_text() == numbered(9, n1="mine")

    chat.write("more.txt", "more\n")
    assert json.loads(printed.output_of("apply", chat.id, "--json"))["restored"] == ["more.txt", "prices.txt"]
    assert (shop / "prices.txt").read_text() == numbered(9, n1="mine", n9="the agent's")


@pytest.mark.slow
def test_a_job_keeps_the_number_that_the_model_was_told(open_chat):
    chat = open_chat("applied")
    assert chat.call("job_output", job_id=7).result == "Job 7 is finished.\n[exit code: 0]"
    assert chat.session.jobs.get(number=7).exit_code == 0
    assert chat.call("bash", command="true", run_in_background=True).job.number == 8


@pytest.mark.slow
def test_attempts_show_their_checks_and_one_can_be_kept(open_chat, shop):
    chat = open_chat("second")
    assert chat.get("attempts").count("Check passed") == 2
    chat.post("keep_attempt")
    assert (shop / "result.txt").read_text() == "tried\n"


@pytest.mark.slow
def test_old_chats_are_found_by_stems_once_they_are_indexed_again(shop):
    def found():
        return [str(hit.chat.pk) for hit in people.search(User.objects.get(username="owner"), "gooseberry pricing")]

    assert found() == []
    assert stale.index_again(Session.objects.all(), seconds=60)
    assert CHATS["shared"] in found()


@pytest.mark.slow
def test_a_safety_copy_brings_its_file_back(shop):
    assert not (shop / ".env").exists()
    printed.output_of("rewind", CHATS["cleaned"], 1, "--restore", "--commands")
    assert (shop / ".env").read_text() == "KEY=quince\n"


@pytest.mark.slow
def test_a_task_keeps_its_run_and_runs_again_with_the_note(open_chat, model, on_loop):
    tasks = Tasks(open_chat("run"), on_loop)
    assert reverse("chat", args=[CHATS["run"]]) in tasks.inbox()
    run = tasks.run_when_due(ScheduledTask.objects.get(cron_line="0 7 * * 1-5", zone="Europe/Berlin"))
    assert run.state == "quiet"
    assert "Update the dependencies" in model.last_seen
    assert "Prices are in gooseberries" in model.last_seen


@pytest.mark.slow
def test_a_reviewer_still_sees_their_thread_and_not_the_note(open_chat):
    chat = open_chat("shared")
    reviewer = as_seen_by(User.objects.get(username="reviewer"), chat)
    [thread] = Reviewed(reviewer, "menu.txt", chat.turns[0]).notes()["threads"]
    assert "Which soup?" in thread["html"]
    assert "Leek" in thread["html"]
    assert "gooseberries" in chat.page()
    assert "gooseberries" not in reviewer.page()
