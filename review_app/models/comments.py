from django.conf import settings
from django.db import models
from django.utils import timezone

from review_app.fields import FreeText


class Comment(models.Model):
    """A remark on lines of a review, or on what a preview or terminal shows, kept until it is sent to the agent."""

    class Side(models.TextChoices):
        OLD = "old"
        NEW = "new"

    class Source(models.TextChoices):
        ELEMENT = "element"
        CONSOLE = "console"
        TERMINAL = "terminal"
        STRANGER = "stranger"

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    chat_key = models.UUIDField(db_index=True)
    source = models.CharField(max_length=10, choices=Source, blank=True, help_text="Empty for lines of a file.")
    path = FreeText(help_text="The file's name as the review shows it, or a page's address.")
    side = models.CharField(max_length=3, choices=Side, default=Side.NEW)
    first_line = models.PositiveIntegerField()
    last_line = models.PositiveIntegerField()
    quote = FreeText(blank=True)
    text = FreeText()
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
