from datetime import timedelta

from django.db import models
from django.db.models import QuerySet
from django.utils import timezone

from review_app.fields import FreeText
from sessions_app.models.chat import Session

CHECK_TIME = timedelta(minutes=10)


class Attempt(models.Model):
    """One of several chats that were given the same prompt, each in its own worktree."""

    chat = models.OneToOneField(Session, models.CASCADE, related_name="attempt")
    group = models.UUIDField(help_text="The same for all the attempts at one prompt.")
    number = models.PositiveSmallIntegerField()
    check_command = FreeText(blank=True, help_text="The workspace's check command, as it last ran here.")
    check_started = models.DateTimeField(null=True)
    check_seq = models.PositiveIntegerField(default=0, help_text="The chat's newest entry at that time.")
    check_running = models.BooleanField(default=False)
    check_exit_code = models.IntegerField(null=True, help_text="Empty if it did not run to its end.")
    check_output = FreeText(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["group", "number"], name="one_attempt_a_number")]

    def __str__(self) -> str:
        return f"Attempt {self.number}"

    def with_siblings(self) -> "QuerySet[Attempt]":
        in_group = Attempt.objects.filter(group=self.group, chat__owner=self.chat.owner_id)
        return in_group.select_related("chat__workspace", "chat__worktree").order_by("number")

    @property
    def is_checking(self) -> bool:
        """A check whose process died is never marked as ended."""
        if not self.check_running or self.check_started is None:
            return False
        return timezone.now() < self.check_started + CHECK_TIME
