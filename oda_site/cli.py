"""The `oda` program: Django's commands, with `serve` as the default."""

import os
import sys


def main() -> None:
    # People start Oda inside their own Django projects, whose settings must not be picked up.
    os.environ["DJANGO_SETTINGS_MODULE"] = "oda_site.settings"
    from django.core.management import execute_from_command_line

    execute_from_command_line(["oda", *(sys.argv[1:] or ["serve"])])
