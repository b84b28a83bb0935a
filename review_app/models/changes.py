from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from review_app.fields import FreeText, JSONText
from review_app.models.columns import PathField, StateField
from review_app.models.content import Manifest


class Coverage(models.TextChoices):
    PENDING = "pending"
    REPOSITORY = "repository"
    FOLDER = "folder"
    FILE_STEPS = "file-steps"
    NOTHING = "nothing"


class Status(models.TextChoices):
    MODIFIED = "modified"
    CREATED = "created"
    DELETED = "deleted"


class Kind(models.TextChoices):
    TEXT = "text"
    BINARY = "binary"
    TOO_LARGE = "too-large"
    REPOSITORY = "repository"


class ChangeSet(models.Model):
    """What one turn changed: its card."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    chat_key = models.UUIDField(db_index=True)
    workspace: PathField[Path] = PathField()
    root: PathField[Path | None] = PathField(null=True, help_text="The repository or folder that its snapshots cover.")
    coverage = models.CharField(max_length=10, choices=Coverage, default=Coverage.PENDING)
    start = models.ForeignKey(Manifest, models.DO_NOTHING, null=True, db_constraint=False, related_name="+")
    latest = models.ForeignKey(
        Manifest,
        models.DO_NOTHING,
        null=True,
        db_constraint=False,
        related_name="+",
        help_text="What the last scan saw. It outlasts the turn only while another scan is due.",
    )
    safety = models.ForeignKey(
        Manifest, models.DO_NOTHING, null=True, db_constraint=False, related_name="+", help_text="Its safety copies."
    )
    scanned = models.DateTimeField(null=True, help_text="When the last scan began.")
    created = models.DateTimeField(default=timezone.now)
    begun = models.DateTimeField(null=True, help_text="When the start snapshot began to read.")
    finished = models.DateTimeField(null=True)
    total_files = models.IntegerField(default=0)
    added = models.BigIntegerField(default=0)
    removed = models.BigIntegerField(default=0)
    problem = FreeText(default="", blank=True)
    ignored_names = JSONText(default=list, help_text="Of the files that its turn touched, those that git then ignored.")
    retired = models.BooleanField(default=False)

    @property
    def is_plain_folder(self) -> bool:
        return self.coverage == Coverage.FOLDER

    @property
    def missed_commands_outside_git(self) -> bool:
        return self.root is None and bool(self.problem) and self.commands.exists()

    @property
    def listed_count(self) -> int:
        return min(self.total_files, int(settings.ODA_CARD_FILES))

    def card_files(self) -> list["ChangedFile"]:
        """Uses `prefetch_related("files")` when the caller did."""
        return list(self.files.all()[: settings.ODA_CARD_FILES])


class ChangedFile(models.Model):
    change_set = models.ForeignKey(ChangeSet, models.CASCADE, related_name="files", db_index=False)
    path: PathField[Path] = PathField()
    key = models.CharField(max_length=32, db_index=True)
    name = FreeText()
    status = models.CharField(max_length=8, choices=Status)
    kind = models.CharField(max_length=10, choices=Kind)
    before = StateField()
    after = StateField()
    added = models.IntegerField(null=True)
    removed = models.IntegerField(null=True)
    timed_out = models.BooleanField(default=False)
    hunks = JSONText(null=True)
    by_step = models.BooleanField(default=False, help_text="A file step wrote it, so it comes first on the card.")

    class Meta:
        ordering = ["-by_step", "path"]
        constraints = [models.UniqueConstraint(fields=["change_set", "key"], name="one_row_per_changed_file")]
