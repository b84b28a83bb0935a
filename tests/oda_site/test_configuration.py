import runpy
import sqlite3
from contextlib import closing
from importlib.util import find_spec

import pytest

from tests.support.server import oda


@pytest.mark.parametrize(
    ("setting", "value", "remedy"),
    [
        ("ODA_PUBLIC_URL", "example.com/oda", "https://example.com/oda"),
        ("ODA_DATABASE_URL", "mysql://localhost/oda", "postgresql://"),
        ("ODA_DATABASE_URL", "postgresql:///oda?host=/no/such/folder", "Check ODA_DATABASE_URL"),
    ],
)
def test_a_wrong_address_is_said_with_its_remedy(setting, value, remedy):
    done = oda("check", **{setting: value})
    assert (done.returncode, "Traceback" in done.stderr) == (1, False)
    assert remedy in done.stderr


def test_a_worker_says_what_it_needs(scratch):
    done = oda("worker", ODA_DATA_DIR=str(scratch), ODA_DATABASE_URL="")
    assert (done.returncode, "ODA_REDIS_URL" in done.stderr) == (2, True)


def test_migrate_as_the_first_command_still_gives_sqlite_its_settings(scratch):
    assert oda("migrate", ODA_DATA_DIR=str(scratch), ODA_DATABASE_URL="").returncode == 0
    with closing(sqlite3.connect(scratch / "oda.sqlite3")) as database:
        assert database.execute("SELECT * FROM pragma_journal_mode, pragma_auto_vacuum").fetchall() == [("wal", 2)]


def test_health_needs_no_sign_in(client, transactional_db):
    assert client.get("/health/").json() == {"database": True}


def test_two_odas_on_one_host_use_different_cookies(scratch, monkeypatch):
    def cookie_names(data_folder):
        monkeypatch.setenv("ODA_DATA_DIR", str(scratch / data_folder))
        loaded = runpy.run_path(find_spec("oda_site.settings").origin)
        return {loaded["SESSION_COOKIE_NAME"], loaded["CSRF_COOKIE_NAME"]}

    assert cookie_names("one") == cookie_names("one")
    assert cookie_names("one").isdisjoint(cookie_names("two"))
