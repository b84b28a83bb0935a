from django.conf import settings
from django.db import models
from django.utils import timezone

from review_app.fields import FreeText


class Comment(models.Model):
    """A remark on some lines of a review, kept until it is sent to the agent."""

    class Side(models.TextChoices):
        OLD = "old"
        NEW = "new"

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    chat_key = models.UUIDField(db_index=True)
    path = FreeText(help_text="The file's name as the review shows it.")
    side = models.CharField(max_length=3, choices=Side, default=Side.NEW)
    first_line = models.PositiveIntegerField()
    last_line = models.PositiveIntegerField()
    quote = FreeText(blank=True)
    text = FreeText()
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
