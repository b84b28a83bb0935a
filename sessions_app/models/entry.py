from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from review_app.fields import FreeText, JSONText
from review_app.models import Report, Restore
from sessions_app.models.chat import Session, Version
from sessions_app.models.turn import Turn


class Entry(models.Model):
    """One line of a chat's record, which only grows. The model's context, search and traces are built from it."""

    class Type(models.TextChoices):
        MESSAGE = "message"
        ANSWER = "answer"
        CALL = "call"
        RESULT = "result"
        NOTE = "note"
        SUMMARY = "summary"
        SHORTENED = "shortened"

    session = models.ForeignKey(Session, models.CASCADE, related_name="entries", db_index=False)
    version = models.ForeignKey(Version, models.CASCADE, related_name="entries")
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, blank=True, related_name="entries")
    seq = models.PositiveIntegerField(help_text="Its number in the chat's record, from 1, across all versions.")
    type = models.CharField(max_length=10, choices=Type)
    text = FreeText(blank=True, help_text="What it says, without the model's reasoning.")
    data = JSONText(default=dict)
    shown = models.BooleanField(default=False, help_text="It has a place of its own on the chat's page.")
    replaces = JSONText(default=list, help_text="The entries that it stands in for in the model's context.")
    cites = JSONText(default=list, help_text="The entries that it was made from.")
    restore = models.ForeignKey(Restore, models.SET_NULL, null=True, blank=True, related_name="+")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "entries"
        indexes = [models.Index(fields=["session", "seq"], condition=Q(shown=True), name="shown_entries")]
        constraints = [models.UniqueConstraint(fields=["session", "seq"], name="one_entry_a_number")]

    def __str__(self) -> str:
        return f"Entry {self.seq}"

    def get_absolute_url(self) -> str:
        return reverse("entry", args=[self.session_id, self.seq])

    def report(self) -> Report | None:
        """A restore is noted before it touches the disk, so what came of it is read from its own rows."""
        if self.restore is None:
            return None
        return self.restore.undo_report() if self.data["kind"] == "undo" else self.restore.report()

    def outcome(self) -> str:
        report = self.report() or Report()
        lines = [f"put back: {name}" for name in report.restored] + [f"deleted: {name}" for name in report.deleted]
        lines += [f"left alone: {name} ({reason})" for name, reason in report.skipped]
        return "".join(f"\n- {line}" for line in lines)
