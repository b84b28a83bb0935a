"""The `oda` program: Django's commands, with `serve` as the default."""

import gc
import os
import sys
import threading

from sessions_app import start_environment

WITHOUT_DATABASE = {"help", "--help", "-h", "--version", "makemigrations"}
ON_CONSOLE = {"exec", "claude", "codex", "gemini", "opencode"}
# These also work on a PostgreSQL database that has yet to be migrated.
FOR_ANY_AGE = {"backup", "check", "dbshell", "migrate", "shell", "showmigrations", "sqlmigrate"}


def main() -> None:
    start_environment.note()
    # People start Oda inside their own Django projects, whose settings must not be picked up.
    os.environ["DJANGO_SETTINGS_MODULE"] = "oda_site.settings"
    # Imports and pages make many small objects, and the default of 700 spends a tenth of their time collecting.
    gc.set_threshold(10_000)
    # What these imports make lives as long as the process, so collecting would find nothing.
    gc.disable()
    import django

    django.setup()
    gc.freeze()
    gc.enable()
    from sessions_app import outages

    try:
        _run(sys.argv[1:] or ["serve"])
    except Exception as error:
        if outage := outages.behind(error):
            raise SystemExit(outage.value) from error
        raise


def _run(arguments: list[str]) -> None:
    from django.core.management import execute_from_command_line

    if arguments[0] in ON_CONSOLE:
        from sessions_app import sandbox

        # The person waits for their program, so the sandboxes are tried while the rest loads.
        threading.Thread(target=sandbox.in_use).start()
    if arguments[0] not in WITHOUT_DATABASE:
        _open_database(arguments[0])
    if arguments[0] == "migrate":
        # One of the checks would advise running this very command.
        arguments = [*arguments, "--skip-checks"]
    execute_from_command_line(["oda", *arguments])


def _open_database(command: str) -> None:
    from oda_site import bootstrap
    from review_app.errors import Refusal

    try:
        bootstrap.require_connection()
        # A backup brings a database of its own.
        if command != "load_backup":
            bootstrap.prepare_database(may_be_behind=command in FOR_ANY_AGE)
    except Refusal as refusal:
        raise SystemExit(str(refusal)) from refusal
