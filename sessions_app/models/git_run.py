from django.db import models
from django.utils import timezone

from review_app.fields import FreeText, JSONText
from sessions_app.models.chat import Session


class GitRun(models.Model):
    """A commit, merge or push. Hooks may take minutes, so it outlasts its request, and any process can follow it."""

    class Kind(models.TextChoices):
        COMMIT = "commit"
        MERGE = "merge"
        PUSH = "push"

    chat = models.ForeignKey(Session, models.CASCADE, related_name="git_runs")
    kind = models.CharField(max_length=6, choices=Kind)
    in_folder = models.BooleanField(default=False, help_text="It is in the workspace's folder, and its chat is not.")
    message = FreeText(blank=True)
    output = FreeText(blank=True)
    stop_requested = models.BooleanField(default=False)
    lease_until = models.DateTimeField(null=True, db_index=True, help_text="Empty once it has ended.")
    outcome = JSONText(default=dict)
    problem = FreeText(blank=True)
    is_hook_failure = models.BooleanField(default=False)
    rewrites = JSONText(default=list, help_text="Each file that its hooks changed, with its states before and after.")
    created = models.DateTimeField(default=timezone.now)
    ended = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.kind} in {self.chat_id}"

    @property
    def problem_heading(self) -> str:
        return str(self.problem).partition("\n")[0]

    @property
    def problem_details(self) -> str:
        return str(self.problem).partition("\n")[2]
