import uuid
from typing import Any

from django.contrib.auth.models import User
from django.db import DatabaseError, models
from django.utils import timezone

from review_app.fields import FreeText, JSONText
from sessions_app.models.chat import Session
from sessions_app.models.payloads import Attached


class Attachment(models.Model):
    """A file that a person attached, or a picture that a step read."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    chats = models.ManyToManyField(Session, related_name="attachments")
    name = FreeText()
    media_type = models.CharField(max_length=100)
    file = models.FileField(upload_to="attachments")
    created = models.DateTimeField(default=timezone.now)
    summary = FreeText(blank=True, default="", help_text="What the model gets of it. Empty for a whole picture.")
    is_partial = models.BooleanField(default=False, help_text="The model gets less than the file holds.")

    def __str__(self) -> str:
        return self.name

    def save(self, *args: Any, **options: Any) -> None:
        """Its file is stored first, and must not stay without a row."""
        is_new = self._state.adding
        try:
            super().save(*args, **options)
        except DatabaseError:
            if is_new:
                self.file.delete(save=False)
            raise

    def discard(self) -> None:
        """Deletes the row together with its file."""
        self.file.delete(save=False)
        self.delete()

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def reference(self) -> Attached:
        reference: Attached = {"id": str(self.pk), "name": self.name, "media_type": self.media_type}
        if self.summary:
            reference["summary"] = self.summary
            reference["is_partial"] = self.is_partial
        return reference


class AttachmentPart(models.Model):
    """What the model gets of a document: its text, a sheet, or a page. A scanned page also has a picture."""

    attachment = models.ForeignKey(Attachment, models.CASCADE, related_name="parts")
    text = FreeText()
    picture = models.BinaryField(default=b"")
    media_type = models.CharField(max_length=100, blank=True, help_text="Of the picture.")

    def __str__(self) -> str:
        return f"part of {self.attachment}"


class QueuedMessage(models.Model):
    """A message that Oda has accepted. It waits here until a turn takes it."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="queue")
    text = FreeText(blank=True)
    attachments = JSONText(default=list)
    comments = JSONText(default=list, help_text="The line comments that go with it.")
    being_edited = models.BooleanField(default=False, help_text="It waits until the edit is saved or cancelled.")
    steering = models.BooleanField(default=False, help_text="Delivered between steps, without waiting for the turn.")
    waiting = models.BooleanField(default=True)
    removed = models.BooleanField(default=False, help_text="It can be brought back until the next message is sent.")
    request_token = models.UUIDField(default=uuid.uuid4, unique=True, help_text="Makes a double click send once.")
    created = models.DateTimeField(default=timezone.now)
