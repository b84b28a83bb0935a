"""Backups: one zip file with the database, the uploads and the secret key. Workspaces are not in it."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing, suppress
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection

from oda_site.backup import postgresql
from review_app.errors import Refusal
from review_app.scratch import private_folder
from sessions_app.models import Turn

SQLITE, DUMP, KEY, UPLOADS = "oda.sqlite3", "oda.pgdump", "secret-key", "uploads"


def write(target: Path) -> None:
    """Safe while Oda runs. The file appears whole or not at all, and only its owner can read it."""
    if os.path.lexists(target):
        raise Refusal(f"{target} already exists. Name a new file.")
    with private_folder() as private, tempfile.TemporaryDirectory(dir=target.parent) as beside:
        draft = Path(beside, target.name)
        draft.touch(0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
            database = _copy_database(private)
            archive.write(database, database.name)
            archive.writestr(KEY, settings.SECRET_KEY)
            # After the database, so that every file it names had been made.
            for path in filter(Path.is_file, settings.MEDIA_ROOT.rglob("*")):
                with suppress(FileNotFoundError):
                    archive.write(path, UPLOADS / path.relative_to(settings.MEDIA_ROOT))
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(target)


def _copy_database(folder: Path) -> Path:
    if connection.vendor != "sqlite":
        postgresql.dump(folder / DUMP)
        return folder / DUMP
    connection.ensure_connection()
    with closing(sqlite3.connect(folder / SQLITE)) as copy:
        connection.connection.backup(copy)
    return folder / SQLITE


def load(source: Path) -> bool:
    """Into a database that is not yet in use. False if ODA_SECRET_KEY is not the backup's key."""
    with private_folder() as private:
        _unpack(source, private)
        if connection.vendor == "sqlite":
            _load_into_sqlite(private)
        elif (private / DUMP).exists():
            postgresql.load_dump(private / DUMP)
        else:
            postgresql.load_sqlite(private / SQLITE)
        if (private / UPLOADS).is_dir():
            shutil.copytree(private / UPLOADS, settings.MEDIA_ROOT, copy_function=shutil.move, dirs_exist_ok=True)
        key = (private / KEY).read_text()
        (private / KEY).chmod(0o600)
        (private / KEY).replace(settings.ODA_DATA_DIR / KEY)
    call_command("migrate", verbosity=0, skip_checks=True)
    # A turn that was waiting for a worker has probably run since. This way it is closed as interrupted instead.
    Turn.objects.filter(state=Turn.State.RUNNING).update(claimed=True)
    return os.environ.get("ODA_SECRET_KEY", "") in ("", key)


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            names = set(archive.namelist())
            if KEY not in names or names.isdisjoint({SQLITE, DUMP}):
                raise zipfile.BadZipFile("it holds no database")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise Refusal(f"{source} is not a whole Oda backup ({error}). Pick a file that `oda backup` made.") from error


def _load_into_sqlite(folder: Path) -> None:
    database = Path(connection.settings_dict["NAME"])
    if not (folder / SQLITE).exists():
        raise Refusal("This backup came from PostgreSQL. Set ODA_DATABASE_URL to a new, empty database.")
    if any(database.parent.glob(f"{database.name}*")):
        raise Refusal(f"{database.parent} already has a database. Move that folder aside, or set ODA_DATA_DIR.")
    (folder / SQLITE).replace(database)
