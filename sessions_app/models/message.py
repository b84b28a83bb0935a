import uuid

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from review_app.fields import FreeText, JSONText
from sessions_app.models.chat import Session


class Attachment(models.Model):
    """A file that a person attached, or a picture that a step read."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    chats = models.ManyToManyField(Session, related_name="attachments")
    name = FreeText()
    media_type = models.CharField(max_length=100)
    file = models.FileField(upload_to="attachments")
    created = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name

    @property
    def is_image(self) -> bool:
        return self.media_type.startswith("image/")

    @property
    def reference(self) -> dict[str, str]:
        """How entries and queued messages name it."""
        return {"id": str(self.pk), "name": self.name, "media_type": self.media_type}


class QueuedMessage(models.Model):
    """A message that Oda has accepted. It waits here until a turn takes it."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="queue")
    text = FreeText(blank=True)
    attachments = JSONText(default=list)
    steering = models.BooleanField(default=False, help_text="Delivered between steps, without waiting for the turn.")
    waiting = models.BooleanField(default=True)
    request_token = models.UUIDField(default=uuid.uuid4, unique=True, help_text="Makes a double click send once.")
    created = models.DateTimeField(default=timezone.now)
