"""On SQLite. tests/team/test_backup.py has PostgreSQL."""

import zipfile

import pytest

from tests.support.installation import Installation


@pytest.fixture
def original(scratch, model):
    return Installation(scratch / "original", model)


@pytest.mark.slow
def test_a_backup_brings_back_chats_files_and_keys(original, scratch, folder, model):
    chat = original.fill(folder)
    original.run("backup", scratch / "backup.zip")
    assert (scratch / "backup.zip").stat().st_mode & 0o777 == 0o600
    copy = Installation(scratch / "copy", model)
    copy.run("load_backup", scratch / "backup.zip")
    copy.assert_carries_on(original, chat, folder)


@pytest.mark.slow
def test_neither_direction_overwrites_anything(original, scratch):
    original.run("backup", scratch / "backup.zip")
    backup, key = (scratch / "backup.zip").read_bytes(), original.data / "secret-key"
    key.write_text("a newer key")
    assert "already exists" in original.attempt("backup", scratch / "backup.zip").stderr
    assert "already has a database" in original.attempt("load_backup", scratch / "backup.zip").stderr
    assert ((scratch / "backup.zip").read_bytes(), key.read_text()) == (backup, "a newer key")


def test_a_damaged_backup_is_refused_and_leaves_nothing(original, scratch):
    backup = scratch / "backup.zip"
    with zipfile.ZipFile(backup, "w") as archive:
        archive.writestr("secret-key", "key")
        archive.writestr("oda.sqlite3", "sound pages")
    backup.write_bytes(backup.read_bytes().replace(b"sound", b"wrong"))
    assert "not a whole Oda backup" in original.attempt("load_backup", backup).stderr
    assert not (original.data / "oda.sqlite3").exists()
