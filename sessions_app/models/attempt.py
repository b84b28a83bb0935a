from django.db import models
from django.db.models import QuerySet

from review_app.fields import FreeText
from review_app.storage import checkouts
from sessions_app.models.chat import Session


class Attempt(models.Model):
    """One of several chats that were given the same prompt, each in its own worktree."""

    chat = models.OneToOneField(Session, models.CASCADE, related_name="attempt")
    group = models.UUIDField(help_text="The same for all the attempts at one prompt.")
    number = models.PositiveSmallIntegerField()
    check_command = FreeText(blank=True, help_text="The workspace's check command, as it last ran here.")
    check_started = models.DateTimeField(null=True)
    check_seq = models.PositiveIntegerField(default=0, help_text="The chat's newest entry at that time.")
    check_lease = models.UUIDField(null=True, help_text="The token of the checkout's lease, while the check runs.")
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
        """Whether its check runs. One whose process died is never marked as ended, but its lease lapses."""
        if self.check_lease is None:
            return False
        unended = Attempt.objects.filter(pk=self.pk, check_lease=self.check_lease)
        return not unended.exclude(check_lease__in=checkouts.live_leases().values("lease_token")).exists()
