from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from review_app.fields import FreeText, JSONText
from review_app.models.changes import ChangeSet
from review_app.models.columns import PathField, StateField

# What a restore overwrote may be the only copy of someone's work, so no setting shortens this.
UNDO_PERIOD = timedelta(days=30)


@dataclass
class Report:
    restored: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)


class Restore(models.Model):
    """Files put back at a person's request, by a rewind or from the review."""

    class Kind(models.TextChoices):
        RESTORE = "restore"
        REVERT = "revert"

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    chat_key = models.UUIDField(db_index=True)
    kind = models.CharField(max_length=7, choices=Kind, default=Kind.RESTORE)
    source = models.CharField(max_length=32, blank=True, help_text="For a revert, its comparison's fingerprint.")
    hunks = JSONText(default=list, help_text="For a revert, the indexes of the hunks that it took back.")
    created = models.DateTimeField(default=timezone.now)
    finished = models.DateTimeField(null=True)
    undo_begun = models.DateTimeField(null=True)
    undone = models.BooleanField(default=False)

    @property
    def expired(self) -> bool:
        return timezone.now() > self.created + UNDO_PERIOD

    @property
    def can_undo(self) -> bool:
        """Stays true after an undo that had to skip a file, whose earlier bytes may exist nowhere else."""
        return not self.expired and any(file.written and not file.undone for file in self._files())

    def report(self) -> Report:
        report = Report()
        for file in self._files():
            if file.written:
                (report.restored if file.target.exists else report.deleted).append(file.name)
            else:
                report.skipped.append((file.name, file.reason or "the restore stopped before it reached this file"))
        return report

    def undo_report(self) -> Report:
        report = Report()
        for file in self._files() if self.undo_begun else []:
            if file.undone:
                (report.restored if file.seen.exists else report.deleted).append(file.name)
            elif file.written:
                report.skipped.append((file.name, file.undo_reason or "the undo stopped before it reached this file"))
        return report

    def _files(self) -> list["RestoredFile"]:
        files = list(self.files.all())
        if any(not file.written and not file.reason for file in files) or (self.undo_begun and not self.undone):
            # Imported here because the journal is built on these models.
            from review_app.journal import settle

            settle(FileWrite.objects.filter(restored_file__restore=self))
            return list(RestoredFile.objects.filter(restore=self))
        return files


class RestoredFile(models.Model):
    restore = models.ForeignKey(Restore, models.CASCADE, related_name="files")
    path: PathField[Path] = PathField()
    name = FreeText()
    seen = StateField(help_text="What was on disk when the person chose; anything else is left alone.")
    target = StateField()
    new_folders = models.IntegerField(default=0, help_text="How many folders above it were made for this file.")
    written = models.BooleanField(default=False)
    reason = FreeText(default="", blank=True)
    undone = models.BooleanField(default=False)
    undo_reason = FreeText(default="", blank=True)

    class Meta:
        ordering = ["path"]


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
