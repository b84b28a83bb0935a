import sqlite3
from contextlib import closing

import pytest
from django.db import connection

from oda_site import new_database, upgrading


def columns(database, table):
    rows = database.execute("SELECT name, type, `notnull`, dflt_value, pk FROM pragma_table_info(?)", [table])
    return set(rows)


def indexes(database, table):
    """Without their names, which Django derives from the history of a column."""
    found = database.execute("SELECT name, `unique`, partial FROM pragma_index_list(?)", [table]).fetchall()
    covered = "SELECT group_concat(name) FROM pragma_index_info(?)"
    return sorted((*database.execute(covered, [name]).fetchone(), unique, partial) for name, unique, partial in found)


def references(database, table):
    return set(database.execute("SELECT `table`, `from`, `to`, on_delete FROM pragma_foreign_key_list(?)", [table]))


def described(path):
    with closing(sqlite3.connect(path)) as database:
        tables = [name for [name] in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        by_hand = "SELECT sql FROM sqlite_master WHERE type = 'trigger' OR sql LIKE 'CREATE VIRTUAL%'"
        return {
            "by hand": set(database.execute(by_hand)),
            "applied": set(database.execute("SELECT app, name FROM django_migrations")),
            **{name: [each(database, name) for each in (columns, indexes, references)] for name in tables},
        }


@pytest.mark.slow
@pytest.mark.sqlite_only(reason="PostgreSQL always goes through the migrations")
def test_a_new_database_is_the_same_as_a_migrated_one(transactional_db, scratch, monkeypatch):
    def made_by(make, path):
        new_database.create_file(path)
        with monkeypatch.context() as patched:
            connection.close()
            patched.setitem(connection.settings_dict, "NAME", path)
            make()
            connection.close()
        return described(path)

    assert made_by(new_database.create_tables, scratch / "new") == made_by(upgrading.migrate, scratch / "migrated")
