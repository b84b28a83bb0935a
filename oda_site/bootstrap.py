"""Makes a new or older SQLite data folder ready for use, so that no command needs a set-up step."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor


@contextmanager
def data_folder_lock() -> Iterator[None]:
    with (settings.ODA_DATA_DIR / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def create_sqlite_file(path: Path) -> None:
    # Both settings stay with the file. The order matters: once in WAL, auto_vacuum can no longer be turned on.
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA auto_vacuum=INCREMENTAL; PRAGMA journal_mode=WAL;")


def _lacks_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def require_migrations() -> None:
    """Several processes share PostgreSQL, so it changes only when an administrator says so."""
    if connection.vendor != "sqlite" and _lacks_migrations():
        raise CommandError("The database is new, or older than this version of Oda. Run: oda migrate")


def require_postgresql() -> None:
    """The pool would wait half a minute, and then keep the reason to itself."""
    if connection.vendor == "sqlite":
        return
    import psycopg

    parameters = connection.get_connection_params()
    parameters.setdefault("connect_timeout", 10)
    try:
        psycopg.connect(**parameters).close()
    except psycopg.OperationalError as error:
        raise SystemExit(f"Oda cannot reach PostgreSQL: {str(error).strip()}\nCheck ODA_DATABASE_URL.") from error


def prepare_database() -> None:
    if connection.vendor != "sqlite":
        return
    with data_folder_lock():
        path = Path(connection.settings_dict["NAME"])
        if not path.exists() or not path.stat().st_size:
            create_sqlite_file(path)
        if _lacks_migrations():
            call_command("migrate", verbosity=0, skip_checks=True)
        if not User.objects.filter(is_superuser=True).exists():
            User.objects.create_superuser("owner")
