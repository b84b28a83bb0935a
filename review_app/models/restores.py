"""A restore, and what became of each of its files."""

from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from review_app.fields import FreeText, JSONText
from review_app.models.columns import HIDDEN_PARTS, STATE_PARTS, GitPart, PathField, StateField
from review_app.state import State

# What a restore overwrote may be the only copy of someone's work, so no setting shortens this.
UNDO_PERIOD = timedelta(days=30)


@dataclass
class Report:
    restored: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)
    in_git: list[str] = field(default_factory=list)
    """What was put back of git's state."""

    def add(self, file: "RestoredFile", now: State) -> None:
        if file.is_git_state:
            self.in_git.append(file.name)
        elif now.exists:
            self.restored.append(file.name)
        else:
            self.deleted.append(file.name)


class Consent(models.TextChoices):
    """What the person must agree to before a file is put back."""

    STEPS = "steps", "The first checkbox"
    COMMANDS = "commands", "The checkbox for commands"
    SLOW = "slow", "A tick of its own, since it changed during a long command"
    EACH = "each", "A tick of its own, since someone else changed it"
    IMPOSSIBLE = "impossible", "It cannot be put back"


# What Oda itself is thought to have changed, which one click can put back after a restore that left it.
ODAS_OWN = (Consent.STEPS, Consent.COMMANDS, Consent.SLOW)


class Restore(models.Model):
    """Files put back at a person's request. It is a leased row: whoever writes it holds its checkout's lease."""

    class Kind(models.TextChoices):
        RESTORE = "restore", "restore"
        REVERT = "revert", "revert"
        USE = "use", "change to a version's files"
        RECOVER = "recover", "recovery of a kept copy"
        APPLY = "apply", "apply"
        MERGE = "merge", "merge into the worktree"
        COMMITS = "commits", "merge"
        EDIT = "edit", "edit"

    INTO_FOLDER = (Kind.APPLY, Kind.COMMITS)

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    chat_key = models.UUIDField(db_index=True)
    kind = models.CharField(max_length=7, choices=Kind, default=Kind.RESTORE)
    source = models.CharField(max_length=32, blank=True, help_text="For a revert, its comparison's fingerprint.")
    hunks = JSONText(default=list, help_text="For a revert, the indexes of the hunks that it took back.")
    turns = JSONText(default=list, help_text="For a revert, the ids of the change sets that its comparison covered.")
    outside_checkout = models.BooleanField(
        default=False, help_text="It writes to the workspace's folder, while its chat works in a worktree."
    )
    created = models.DateTimeField(default=timezone.now)
    finished = models.DateTimeField(null=True)
    undo_begun = models.DateTimeField(null=True)
    undone = models.BooleanField(default=False, help_text="An undo ran to its end. It may have skipped files.")
    lease_token = models.UUIDField(null=True, db_index=True, help_text="Its checkout's, while it writes or undoes.")

    @property
    def at_work(self) -> bool:
        return self.lease_token is not None

    @property
    def is_merge(self) -> bool:
        """It brings new contents from another checkout or branch."""
        return self.kind in (self.Kind.APPLY, self.Kind.MERGE, self.Kind.COMMITS)

    @property
    def is_edit(self) -> bool:
        """The person typed its lines."""
        return self.kind == self.Kind.EDIT

    @property
    def has_new_contents(self) -> bool:
        """Every other kind puts earlier ones back."""
        return self.is_merge or self.is_edit

    @property
    def expired(self) -> bool:
        return timezone.now() > self.created + UNDO_PERIOD

    @property
    def can_undo(self) -> bool:
        """Stays true after an undo that had to skip a file, whose earlier bytes may exist nowhere else."""
        return not self.expired and self.listed_files.filter(written=True, undone=False).exists()

    @property
    def listed_files(self) -> "models.QuerySet[RestoredFile]":
        """Its files without those inside a git folder, for which one row stands."""
        return self.files.exclude(git_part__in=HIDDEN_PARTS)

    def report(self) -> Report:
        report = Report()
        for file in self.listed_files:
            if not file.written:
                report.skipped.append((file.name, file.why_not_written))
            else:
                report.add(file, file.target)
        return report

    def undo_report(self) -> Report:
        report = Report()
        if not self.undo_begun:
            return report
        for file in self.listed_files.filter(written=True):
            if not file.undone:
                report.skipped.append((file.name, file.why_not_undone))
            else:
                report.add(file, file.seen)
        return report


class RestoredFile(models.Model):
    restore = models.ForeignKey(Restore, models.CASCADE, related_name="files")
    path: PathField[Path] = PathField()
    name = FreeText()
    seen = StateField(help_text="What was on disk when the person chose; anything else is left alone.")
    target = StateField()
    new_folders = models.IntegerField(default=0, help_text="How many folders above it were made for this file.")
    git_part = models.CharField(max_length=8, choices=GitPart, blank=True, default="")
    is_safety_copy = models.BooleanField(default=False, help_text="It is on no card, so no export names it.")
    bundle = models.CharField(max_length=32, blank=True, help_text="Files that share one are written all, or none.")
    detail = FreeText(default="", blank=True, help_text="What the report says beside its name, such as its lines.")
    chosen = models.BooleanField(default=True, help_text="Otherwise it is here only so that the report names it.")
    consent = models.CharField(max_length=10, choices=Consent, default=Consent.EACH)
    follows = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        related_name="follow_ups",
        help_text="The skipped file that it makes up for.",
    )
    written = models.BooleanField(default=False)
    reason = FreeText(default="", blank=True)
    undone = models.BooleanField(default=False)
    undo_reason = FreeText(default="", blank=True)

    class Meta:
        ordering = ["path"]

    @property
    def is_git_state(self) -> bool:
        return self.git_part in STATE_PARTS

    @property
    def why_not_written(self) -> str:
        return self.reason or "the restore stopped before it reached this file"

    @property
    def why_not_undone(self) -> str:
        return self.undo_reason or "the undo stopped before it reached this file"
