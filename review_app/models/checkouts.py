from pathlib import Path

from django.db import models

from review_app.models.columns import PathField


class Checkout(models.Model):
    """A folder in which chats work. There is one row for it, whichever accounts and workspaces lead there."""

    path: PathField[Path] = PathField()
    key = models.CharField(max_length=32, unique=True)
    lease_token = models.UUIDField(null=True, help_text="Names whoever holds it alone, until the lease ends.")
    lease_until = models.DateTimeField(null=True, db_index=True)
    held_for = models.CharField(max_length=40, blank=True, help_text='In words, such as "a restore".')
