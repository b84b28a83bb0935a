from datetime import datetime, timedelta
from pathlib import Path

from django.db import models
from django.utils import timezone

from review_app.fields import FreeText, JSONText
from review_app.models.columns import PathField
from sessions_app.models.account import Workspace
from sessions_app.models.worktree import Worktree

KEPT_FOR = timedelta(days=30)


class Removal(models.Model):
    """What Oda kept of a worktree that it removed."""

    worktree = models.ForeignKey(Worktree, models.CASCADE, related_name="removals")
    workspace = models.ForeignKey(Workspace, models.SET_NULL, null=True, related_name="+")
    folder: PathField[Path] = PathField(help_text="Holds the files that were not committed.")
    names = JSONText(default=list, help_text="Those files, and the ones that had been deleted.")
    branch = FreeText(blank=True, help_text="What was checked out. Empty for a detached HEAD.")
    created = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.folder)

    @property
    def kept_until(self) -> datetime:
        return self.created + KEPT_FOR
