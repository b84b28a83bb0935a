"""Compares a database with this version of Oda, and brings an older one up to date."""

import sqlite3
import sys
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from review_app.errors import Refusal

# Other apps come and go with the extras that are installed, so they say nothing about Oda's version.
OWN_APPS = ("review_app", "sessions_app")
COPIES_FOLDER = "before-upgrades"


def applied_migrations() -> list[str]:
    """Oda's own, each as `app.name`."""
    return _own(MigrationRecorder(connection).applied_migrations())


def _own(migrations: Iterable[tuple[str, str]]) -> list[str]:
    return sorted(f"{app}.{name}" for app, name in migrations if app in OWN_APPS)


def refuse_if_newer(applied: Iterable[str], subject: str) -> None:
    """This version would misread the rows of a newer one, and might damage them."""
    known = _own(MigrationLoader(None).disk_migrations)
    unknown = sorted(set(applied).difference(known))
    if unknown:
        raise Refusal(
            f"{subject} comes from a newer version of Oda (it has {unknown[-1]}), and was left as it is. "
            "Install that version or a later one."
        )


def is_behind() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def migrate(app_label: str = "", database: str = "default") -> None:
    call_command("migrate", app_label=app_label, database=database, verbosity=0, skip_checks=True)


def upgrade_sqlite() -> None:
    """Migrations cannot be undone, so the way back is a copy."""
    step_count = len(MigrationRecorder(connection).applied_migrations())
    if applied_migrations():
        # An upgrade that failed half way has another count, so trying again never replaces the untouched copy.
        copy = settings.ODA_DATA_DIR / COPIES_FOLDER / f"oda-{step_count}.sqlite3"
        _copy_aside(copy)
        print(f"Upgrading Oda's database. A copy of it as it was is kept in {copy}.", file=sys.stderr)
    migrate()


def _copy_aside(copy: Path) -> None:
    draft = copy.with_suffix(".part")
    try:
        copy.parent.mkdir(exist_ok=True)
        copy_sqlite(draft)
        draft.replace(copy)
    except (OSError, sqlite3.Error) as error:
        if draft.exists():
            draft.unlink()
        raise Refusal(
            f"Oda could not copy its database to {copy.parent} ({error}), so it has not upgraded it. "
            "Make room for the copy there, and try again."
        ) from error


def copy_sqlite(target: Path) -> None:
    """Unlike a copy of the file, this is whole while others write, and takes in the write-ahead log."""
    connection.ensure_connection()
    with closing(sqlite3.connect(target)) as copy:
        connection.connection.backup(copy)
