"""Makes a new SQLite database straight from the models. Going through every migration takes ten times as long.

tests/oda_site/test_new_database.py checks that both ways give the same tables.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from django.apps import apps
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState

from sessions_app.migrations import BEYOND_THE_MODELS


def create_file(path: Path) -> None:
    # Both settings stay with the file. The order matters: once in WAL, auto_vacuum can no longer be turned on.
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA auto_vacuum=INCREMENTAL; PRAGMA journal_mode=WAL;")


def create_tables() -> None:
    """It is one transaction, so a start that is interrupted leaves the database empty."""
    migrations = MigrationLoader(None).disk_migrations
    applied = MigrationRecorder.Migration
    with connection.schema_editor() as editor:
        editor.create_model(applied)
        for model in apps.get_models():
            editor.create_model(model)
        for name in BEYOND_THE_MODELS:
            migrations["sessions_app", name].apply(ProjectState(), editor)
        applied.objects.bulk_create(applied(app=app, name=name) for app, name in sorted(migrations))
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)
