import pytest

from tests.support.installation import Installation
from tests.team.services import PostgreSQL

NEW_USER = "from django.contrib.auth.models import User; user = User.objects.create(username='new'); print(user.pk)"


@pytest.fixture(scope="module")
def postgresql():
    with PostgreSQL() as server:
        server.start()
        yield server


def test_sqlite_moves_to_postgresql_whose_own_backup_loads_too(postgresql, scratch, folder, model):
    on_sqlite = Installation(scratch / "sqlite", model)
    chat = on_sqlite.fill(folder)
    deleted_id = int(on_sqlite.python(f"{NEW_USER}; user.delete()"))
    on_sqlite.run("backup", scratch / "sqlite.zip")

    moved = Installation(scratch / "moved", model, postgresql.new_database())
    assert "Run: oda migrate" in moved.attempt("serve", "--port", 0).stderr
    moved.run("load_backup", scratch / "sqlite.zip")
    moved.run("backup", scratch / "postgresql.zip")
    for backup in ("sqlite.zip", "postgresql.zip"):
        assert "not empty" in moved.attempt("load_backup", scratch / backup).stderr

    # This one holds only what came through both steps.
    copy = Installation(scratch / "copy", model, postgresql.new_database())
    copy.run("load_backup", scratch / "postgresql.zip")
    copy.assert_carries_on(on_sqlite, chat, folder)
    assert int(copy.python(NEW_USER)) > deleted_id
