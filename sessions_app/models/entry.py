import json
import re
from collections.abc import Sequence

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from review_app.fields import FreeText, JSONText, storable
from review_app.models import Restore
from review_app.models.summaries import summarise
from sessions_app.models.chat import Session, Version
from sessions_app.models.payloads import (
    AnswerData,
    Attached,
    CallData,
    MessageData,
    NoteData,
    NoteKind,
    ResultData,
    SummaryData,
)
from sessions_app.models.turn import Turn

NAMES_IN_AN_OUTCOME = 30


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
    text = FreeText(blank=True, help_text="What it says, without the model's reasoning. A call has none.")
    data = JSONText(default=dict, help_text="Read it through the `as_…` property for its type.")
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

    @property
    def as_message(self) -> MessageData:
        return MessageData.read(self.data)

    @property
    def as_answer(self) -> AnswerData:
        return AnswerData.read(self.data)

    @property
    def as_call(self) -> CallData:
        return CallData.read(self.data)

    @property
    def as_result(self) -> ResultData:
        """Also for a shortened result."""
        return ResultData.read(self.data)

    @property
    def as_note(self) -> NoteData:
        return NoteData.read(self.data)

    @property
    def as_summary(self) -> SummaryData:
        return SummaryData.read(self.data)

    @property
    def attachments(self) -> Sequence[Attached]:
        if self.type == self.Type.MESSAGE:
            return self.as_message.attachments
        if self.type == self.Type.RESULT:
            return self.as_result.attachments
        return ()

    @property
    def typed_text(self) -> str:
        """A message without the line comments that went with it."""
        message = self.as_message
        return message.typed if message.comments else self.text

    @property
    def own_words(self) -> str:
        """What the person wrote in a message and its comments, without the lines that they only quote."""
        message = self.as_message
        typed = "" if message.is_reported else self.typed_text
        words = "\n\n".join([typed, *(comment["text"] for comment in message.comments)])
        return re.sub(r"^>.*\n?", "", words, flags=re.MULTILINE)

    @property
    def full_text(self) -> str:
        """As it is searched and exported. A call's text is made from its arguments, which are stored only once."""
        if self.text or self.type != self.Type.CALL:
            return self.text
        call = self.as_call
        if isinstance(call.arguments, str):
            return storable(f"{call.tool}\n{call.arguments}")
        lines = [f"{name}: {_as_text(value)}" for name, value in call.arguments.items()]
        return storable("\n".join([call.tool, *lines]))

    def outcome(self, names: int = NAMES_IN_AN_OUTCOME, *, names_copies: bool = True) -> str:
        """A restore is noted before it touches the disk, so what came of it is read from its own rows."""
        if self.restore is None:
            return ""
        is_undo = self.as_note.kind == NoteKind.UNDO
        summary = summarise(self.restore, of_undo=is_undo, names=names, names_copies=names_copies)
        lines = []
        written = "written" if self.restore.is_merge and not is_undo else "put back"
        for verb, part in ((written, summary.restored), ("deleted", summary.deleted)):
            if self.as_note.kind == NoteKind.EDIT:
                lines += [f"edited: {file.name}, {file.detail}" for file in part.first]
                continue
            lines += [f"{verb}: {file.name}" for file in part.first]
            if part.unlisted:
                lines.append(f"{verb}: {part.unlisted:,} more files")
        lines += [f"{written} in git: {file.name}" for file in summary.in_git.first]
        if summary.in_git.unlisted:
            lines.append(f"{written} in git: {summary.in_git.unlisted:,} more")
        for file in summary.skipped.first:
            lines.append(f"left alone: {file.name} ({file.why_not_undone if is_undo else file.why_not_written})")
        if summary.skipped.unlisted:
            lines.append(f"left alone: {summary.skipped.unlisted:,} more files")
        return "".join(f"\n- {line}" for line in lines)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
