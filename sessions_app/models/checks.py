"""What has been done to judge a chat's changes: runs of the check command, and second opinions."""

from django.db import models

from review_app.fields import FreeText, JSONText
from sessions_app.models.chat import Session
from sessions_app.models.step import Step


class CheckRun(models.Model):
    """One run of the workspace's check command, with the files that it ran on."""

    chat = models.ForeignKey(Session, models.CASCADE, related_name="check_runs")
    step = models.ForeignKey(
        Step, models.CASCADE, null=True, related_name="+", help_text="Empty for the check after an attempt's turn."
    )
    command = FreeText()
    exit_code = models.IntegerField(null=True, help_text="Empty unless it ran to its end.")
    files = models.CharField(max_length=64, blank=True, help_text="A digest of them all. Empty if they are not known.")
    files_changed = models.BooleanField(default=False, help_text="One of them was changed or deleted while it ran.")

    @property
    def is_running(self) -> bool:
        if self.exit_code is not None:
            return False
        if self.step:
            return self.step.running
        return hasattr(self.chat, "attempt") and self.chat.attempt.is_checking


class SecondOpinion(models.Model):
    """A Read Only helper chat that reviews a change. Its findings are in its last answer."""

    chat = models.ForeignKey(Session, models.CASCADE, related_name="second_opinions")
    helper = models.OneToOneField(Session, models.CASCADE, related_name="opinion")
    reviewer = FreeText(help_text="The model's or the agent's name.")
    fingerprints = JSONText(default=dict, help_text="Of the comparisons that it was given, by the file's name.")
    left_out = models.PositiveIntegerField(default=0, help_text="How many changed files it was not given whole.")
    settled = JSONText(default=list, help_text="The numbers of the findings that the person has taken or dismissed.")
