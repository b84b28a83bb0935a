"""The journal of writes, and the checkouts that they go to."""

from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from review_app.models.changes import ChangeSet
from review_app.models.columns import PathField, StateField
from review_app.models.restores import RestoredFile


class FileWrite(models.Model):
    """The journal: one write that Oda made, by a file step, a restore or an undo. Committed before the disk changes."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    chat_key = models.UUIDField(db_index=True)
    change_set = models.ForeignKey(ChangeSet, models.CASCADE, null=True, related_name="writes")
    step_key = models.BigIntegerField(null=True)
    restored_file = models.ForeignKey(RestoredFile, models.CASCADE, null=True, related_name="writes")
    is_undo = models.BooleanField(default=False)
    path: PathField[Path] = PathField()
    key = models.CharField(max_length=32, db_index=True)
    before = StateField()
    after = StateField()
    new_folders = models.IntegerField(default=0)
    created = models.DateTimeField(default=timezone.now)
    landed = models.DateTimeField(null=True, db_index=True, help_text="Empty until the disk is known to have changed.")

    class Meta:
        ordering = ["id"]


class Checkout(models.Model):
    """A folder in which chats work. There is one row for it, whichever accounts and workspaces lead there."""

    path: PathField[Path] = PathField()
    key = models.CharField(max_length=32, unique=True)
    lease_token = models.UUIDField(null=True, help_text="Names whoever holds it alone, until the lease ends.")
    lease_until = models.DateTimeField(null=True, db_index=True)
    held_for = models.CharField(max_length=40, blank=True, help_text='In words, such as "a restore".')
