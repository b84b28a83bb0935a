"""Makes a new or older SQLite data folder ready for use, so that no command needs a set-up step."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection

from oda_site import new_database, upgrading
from review_app.errors import Refusal
from sessions_app.actions.setup.identities import free_name


@contextmanager
def data_folder_lock() -> Iterator[None]:
    with (settings.ODA_DATA_DIR / "setup.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def require_connection() -> None:
    """PostgreSQL's pool would wait half a minute, and then keep the reason to itself."""
    if connection.vendor == "sqlite":
        return
    import psycopg

    parameters = connection.get_connection_params()
    parameters.setdefault("connect_timeout", 10)
    try:
        psycopg.connect(**parameters).close()
    except psycopg.OperationalError as error:
        raise Refusal(f"Oda cannot reach PostgreSQL: {str(error).strip()}\nCheck ODA_DATABASE_URL.") from error


def prepare_database(*, may_be_behind: bool = False) -> None:
    if connection.vendor == "sqlite":
        _prepare_sqlite()
        return
    upgrading.refuse_if_newer(upgrading.applied_migrations(), "The database")
    # Several processes share PostgreSQL, so it changes only when an administrator says so.
    if not may_be_behind and upgrading.is_behind():
        raise Refusal("The database is new, or older than this version of Oda. Run: oda migrate")


def _prepare_sqlite() -> None:
    with data_folder_lock():
        path = Path(connection.settings_dict["NAME"])
        if not path.exists() or not path.stat().st_size:
            new_database.create_file(path)
        if not connection.introspection.table_names():
            new_database.create_tables()
        upgrading.refuse_if_newer(upgrading.applied_migrations(), f"The database in {path.parent}")
        if upgrading.is_behind():
            upgrading.upgrade_sqlite()
        if not User.objects.filter(is_superuser=True).exists():
            User.objects.create_superuser(free_name("owner"))
