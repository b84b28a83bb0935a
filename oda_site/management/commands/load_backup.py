from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from oda_site import backup, bootstrap
from sessions_app.management.base import OdaCommand


class Command(OdaCommand):
    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            with bootstrap.data_folder_lock(), self.working("Loading the backup"):
                same_key = backup.load(file)
        except OSError as error:
            raise CommandError(f"{file} could not be loaded: {error.strerror or error}.") from error
        self.stdout.write(f"Loaded {file}.")
        if not same_key:
            self.stderr.write("ODA_SECRET_KEY is not this backup's key. Unset it, or stored API keys cannot be read.")
