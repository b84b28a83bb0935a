"""The `oda` program: Django's commands, with `serve` as the default."""

import gc
import os
import sys

WITHOUT_DATABASE = {"help", "--help", "-h", "--version", "makemigrations"}
WITHOUT_SET_UP = {*WITHOUT_DATABASE, "load_backup"}


def main() -> None:
    # People start Oda inside their own Django projects, whose settings must not be picked up.
    os.environ["DJANGO_SETTINGS_MODULE"] = "oda_site.settings"
    # Imports and pages make many small objects, and the default of 700 spends a tenth of their time collecting.
    gc.set_threshold(10_000)
    import django
    from django.core.management import execute_from_command_line

    arguments = sys.argv[1:] or ["serve"]
    django.setup()
    from oda_site import bootstrap

    if arguments[0] not in WITHOUT_DATABASE:
        bootstrap.require_postgresql()
    if arguments[0] not in WITHOUT_SET_UP:
        bootstrap.prepare_database()
    execute_from_command_line(["oda", *arguments])
