"""A database that this version must not touch, or cannot copy first, is left as it is."""

import json
import sqlite3
import zipfile
from contextlib import closing

import pytest
from django.db.migrations.recorder import MigrationRecorder

from oda_site import backup, bootstrap, upgrading
from review_app.errors import Refusal
from tests.support.installation import Installation
from tests.upgrade import released


@pytest.fixture
def from_a_newer_version(transactional_db):
    row = MigrationRecorder.Migration.objects.create(app="sessions_app", name="9999_later")
    yield
    row.delete()


@pytest.mark.parametrize("may_be_behind", [False, True])
def test_a_newer_database_is_refused(from_a_newer_version, may_be_behind):
    with pytest.raises(Refusal, match=r"newer version of Oda \(it has sessions_app.9999_later\)"):
        bootstrap.prepare_database(may_be_behind=may_be_behind)


def test_a_newer_backup_is_refused_before_anything_is_loaded(scratch):
    with zipfile.ZipFile(scratch / "newer.zip", "w") as archive:
        archive.writestr("secret-key", "key")
        archive.writestr("oda.pgdump", "rows")
        archive.writestr("migrations.json", json.dumps(["review_app.0001_initial", "review_app.9999_later"]))
    with pytest.raises(Refusal, match=r"newer\.zip comes from a newer version of Oda"):
        backup.load(scratch / "newer.zip")


@pytest.mark.sqlite_only(reason="tests/team/test_backup.py runs pg_dump")
def test_a_backup_says_which_version_made_it(from_a_newer_version, scratch):
    backup.write(scratch / "newer.zip")
    with pytest.raises(Refusal, match="9999_later"):
        backup.load(scratch / "newer.zip")


def test_without_room_for_the_copy_nothing_is_migrated(scratch, model):
    data = released.data_folder(scratch / "data", scratch)
    (data / upgrading.COPIES_FOLDER).write_text("a file where the folder belongs")
    attempt = Installation(data, model).attempt("export", released.CHATS["steps"])
    assert attempt.returncode == 1
    assert attempt.stderr.startswith("Oda could not copy its database")
    with closing(sqlite3.connect(data / "oda.sqlite3")) as database:
        newest = database.execute("SELECT max(name) FROM django_migrations WHERE app = 'sessions_app'").fetchone()
    assert newest == ("0002_search_index",)
