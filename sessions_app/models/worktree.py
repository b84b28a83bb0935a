import zlib
from datetime import datetime, timedelta
from pathlib import Path

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from review_app.fields import FreeText, JSONText
from review_app.models import Restore, RestoredFile
from review_app.models.columns import PathField
from sessions_app.models.account import Workspace

KEPT_FOR = timedelta(days=30)


class Worktree(models.Model):
    """A git worktree that Oda made for a chat. The chat's helpers and plain branches work in it too."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="worktrees")
    root: PathField[Path] = PathField()
    subfolder = FreeText(blank=True, help_text="Where the workspace lies in its repository, if not at the top.")
    branch = FreeText()
    base_branch = FreeText(blank=True, help_text="The branch that it started from. Empty for a detached HEAD.")
    base_commit = models.CharField(max_length=64)
    start_tree = models.CharField(
        max_length=64, help_text="Its files at the start, with what was carried in or set up."
    )
    start_ignored = JSONText(default=dict, help_text="The state of each ignored file that it was given, by its name.")
    takes_title = models.BooleanField(default=False, help_text="Its branch is still to be named after its chat.")
    is_set_up = models.BooleanField(default=False, help_text="The workspace's set-up command has had its turn.")
    changed_files = models.PositiveIntegerField(default=0, help_text="Since the start, as last measured.")
    added = models.PositiveIntegerField(default=0)
    removed = models.PositiveIntegerField(default=0)
    created = models.DateTimeField(default=timezone.now)
    removed_at = models.DateTimeField(null=True, blank=True, help_text="Set when Oda takes its folder away.")

    def __str__(self) -> str:
        return str(self.branch)

    @property
    def folder(self) -> Path:
        """What the workspace's folder is to other chats."""
        return Path(self.root, self.subfolder)


class MergeBase(models.Model):
    """A file as the worktree and the workspace's folder last shared it. The next apply brings only what came since.

    It counts while its restore's write to that file stands, and only as far as the file still shows it.
    """

    worktree = models.ForeignKey(Worktree, models.CASCADE, related_name="merge_bases")
    restore = models.ForeignKey(Restore, models.CASCADE, related_name="+")
    file = models.ForeignKey(
        RestoredFile, models.CASCADE, null=True, related_name="+", help_text="Empty if nothing had to be written."
    )
    name: PathField[Path] = PathField(help_text="From the top of the repository.")
    mode = models.PositiveIntegerField(help_text="As in `st_mode`, and 0 for no file.")
    compressed = models.BinaryField()

    def __str__(self) -> str:
        return str(self.name)

    @property
    def content(self) -> bytes:
        return zlib.decompress(self.compressed)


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
