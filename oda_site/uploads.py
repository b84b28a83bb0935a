"""Where attachments are kept."""

from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from review_app.errors import Refusal
from sessions_app import outages

NO_ROOM = "The disk is nearly full, so Oda did not store that file. Free some space on the machine that runs it."


class Storage(FileSystemStorage):
    """Stores a file whole or not at all, and leaves room for the database."""

    # Django's documentation names this as the method for a storage to override.
    def _save(self, name: str, content: "File[Any]") -> str:
        if not outages.has_room_for(content.size):
            raise Refusal(NO_ROOM)
        try:
            return str(super()._save(name, content))  # type: ignore[misc]
        except OSError:
            self.delete(name)
            raise
