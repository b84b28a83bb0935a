"""Getting rows out of PostgreSQL and into it."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.contrib.auth.models import User
from django.contrib.contenttypes.models import ContentType
from django.db import connection, connections, transaction
from django.db.backends.postgresql.client import DatabaseClient
from django.db.models import Model

from oda_site import upgrading
from review_app.errors import Refusal
from sessions_app.history import index

SOURCE = "backup"
IN_USE = "That database is not empty. Set ODA_DATABASE_URL to a new one."
# A row may hold 32 MiB.
ROWS_AT_ONCE = 50


def dump(target: Path) -> None:
    _run("pg_dump", "--format=custom", "--compress=0", f"--file={target}")


def load_dump(source: Path) -> None:
    if connection.introspection.table_names():
        raise Refusal(IN_USE)
    _run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(source))


def _run(program: str, *arguments: str) -> None:
    # Django's own way to call psql, which keeps the password off the command line.
    psql_command, secrets = DatabaseClient.settings_to_cmd_args_env(connection.settings_dict, [])
    _, *server_options, database_name = psql_command
    command = [program, *server_options, "--no-password", f"--dbname={database_name}", *arguments]
    environment = os.environ | (secrets or {})
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    except FileNotFoundError:
        raise Refusal(f"{program} is not on PATH. Install PostgreSQL's client programs.") from None
    if done.returncode:
        raise Refusal(f"{program} failed: {done.stderr.strip()}")


def load_sqlite(source: Path) -> None:
    """Row for row, with the same ids, in one transaction."""
    if User._meta.db_table in connection.introspection.table_names() and User.objects.exists():
        raise Refusal(IN_USE)
    upgrading.migrate()
    models = [model for model in apps.get_models(include_auto_created=True) if model._meta.managed]
    with _attached(source):
        for app_label in {model._meta.app_label for model in models}:
            upgrading.migrate(app_label, database=SOURCE)
        with transaction.atomic():
            # Migrating made these, and their permissions, with ids of its own.
            ContentType.objects.all().delete()
            for model in models:
                _copy_rows(model)
            _continue_numbering(models)
    ContentType.objects.clear_cache()
    index.rebuild()


@contextmanager
def _attached(source: Path) -> Iterator[None]:
    sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": source, "OPTIONS": {}}
    connections.settings[SOURCE] = connection.settings_dict | sqlite
    try:
        yield
    finally:
        connections[SOURCE].close()
        del connections[SOURCE], connections.settings[SOURCE]


def _copy_rows(model: type[Model]) -> None:
    fields = model._meta.concrete_fields
    quoted = connection.ops.quote_name
    rows = model._base_manager.using(SOURCE).order_by().values_list(*(field.attname for field in fields))
    columns = ", ".join(quoted(str(field.column)) for field in fields)
    with (
        connection.cursor() as cursor,
        cursor.copy(f"COPY {quoted(model._meta.db_table)} ({columns}) FROM STDIN") as copy,
    ):
        for row in rows.iterator(ROWS_AT_ONCE):
            cells = zip(fields, row, strict=True)
            copy.write_row([field.get_db_prep_save(value, connection) for field, value in cells])


def _continue_numbering(models: list[type[Model]]) -> None:
    """From the last id ever given, not the highest left: folders and files are named after ids."""
    with connections[SOURCE].cursor() as source, connection.cursor() as cursor:
        source.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0")
        last_ids = dict(source.fetchall())
        for table in last_ids.keys() & {model._meta.db_table for model in models}:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last_ids[table]])
