"""A person's sign-in to a forge, and a chat's pull request there."""

from functools import cached_property
from typing import Literal, TypedDict

from django.contrib.auth.models import User
from django.db import models
from django.template.defaultfilters import pluralize
from django.utils import timezone

from review_app.fields import FreeText, JSONText
from sessions_app.models.chat import Session
from sessions_app.models.secret import HoldsSecret
from sessions_app.models.turn import Turn

CheckState = Literal["running", "passed", "failed", "skipped"]


class Check(TypedDict):
    id: str
    """A check that is run again gets another."""
    name: str
    state: CheckState
    url: str
    summary: str
    log: str | None
    """The end of a failed one's log. None until that has been read."""


class Post(TypedDict):
    author: str
    text: str


class ForgeThread(TypedDict):
    """A discussion on a pull request. Without a path, it is about the whole change."""

    id: str
    path: str
    side: str
    last_line: int
    """0 where it is on no line."""
    line_count: int
    lines: list[str]
    """The lines that it is on, after a few that stood before them."""
    posts: list[Post]
    is_resolved: bool


class ForgeConnection(HoldsSecret):
    """Its secret is the token."""

    class Kind(models.TextChoices):
        GITHUB = "github", "GitHub"
        GITLAB = "gitlab", "GitLab"
        GITEA = "gitea", "Gitea or Forgejo"

    owner = models.ForeignKey(User, models.CASCADE, related_name="forges")
    kind = models.CharField(max_length=10, choices=Kind)
    site = models.CharField(max_length=300, help_text="The address of its front page, without a final slash.")
    login = FreeText(help_text="Whose token it is.")
    problem = FreeText(blank=True, help_text="Why it cannot be used, until it next answers.")
    problem_code = models.CharField(max_length=20, blank=True)
    problem_since = models.DateTimeField(null=True)
    retry_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["site"]
        constraints = [models.UniqueConstraint(fields=["owner", "site"], name="one_connection_a_site")]

    def __str__(self) -> str:
        return self.site.partition("://")[2]


class PullRequest(models.Model):
    """A chat's pull request, as the forge last described it."""

    class State(models.TextChoices):
        OPEN = "open"
        MERGED = "merged"
        CLOSED = "closed"

    chat = models.ForeignKey(Session, models.CASCADE, related_name="pull_requests")
    site = models.CharField(max_length=300)
    project = FreeText(help_text="The one that it asks to merge into, as in owner/name.")
    number = models.PositiveIntegerField()
    url = FreeText()
    title = FreeText()
    state = models.CharField(max_length=6, choices=State, default=State.OPEN)
    branch = FreeText()
    base = FreeText()
    head = models.CharField(max_length=64)
    checks = JSONText(default=list)
    threads = JSONText(default=list)
    changed = models.DateTimeField(default=timezone.now, help_text="When the forge last had something new.")
    next_poll = models.DateTimeField(default=timezone.now)
    problem = FreeText(blank=True, help_text="Why it cannot be read, though the forge answers.")
    news_at = models.DateTimeField(null=True, help_text="When something last happened that the Inbox shows.")
    is_fixing = models.BooleanField(default=False, help_text="Fix failing checks is on.")
    fix_note = FreeText(blank=True, help_text="What the fixing waits for, or why it stopped.")
    fix_rounds = models.PositiveSmallIntegerField(default=0)
    fix_turn = models.ForeignKey(Turn, models.SET_NULL, null=True, related_name="+", help_text="Yet to be pushed.")
    push_lease = models.DateTimeField(null=True, help_text="Pushed forward while a fix is committed and pushed.")
    fixed_checks = JSONText(default=list, help_text="The ids of the failures that the agent was last given.")
    own_heads = JSONText(default=list, help_text="Its last head that was not a stranger's, and those being pushed.")

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["state", "next_poll"])]

    def __str__(self) -> str:
        return f"Pull request #{self.number}"

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    def checks_that(self, state: CheckState) -> list[Check]:
        return [check for check in self.checks if check["state"] == state]

    @property
    def failed_checks(self) -> list[Check]:
        return self.checks_that("failed")

    @property
    def checks_in_words(self) -> str:
        """Sums up the checks, as in "1 of 3 checks failed", or returns "" if there are none."""
        total = len(self.checks)
        for state in ("failed", "running", "passed"):
            if count := len(self.checks_that(state)):
                return f"{count} of {total} checks {state}" if total > 1 else f"check {state}"
        return ""

    @property
    def summary(self) -> str:
        """Says how it stands, as in "open · 1 of 3 checks failed · 2 threads"."""
        count = sum(not thread["is_resolved"] for thread in self.threads)
        parts = [self.state, self.checks_in_words, f"{count} thread{pluralize(count)}" if count else ""]
        return " · ".join(filter(None, parts)) if self.is_open else self.state

    @cached_property
    def trouble(self) -> str:
        """Says why it may be out of date, or returns ""."""
        connection = self.connection()
        if connection is None:
            return f"You are no longer connected to {self.site}. Connect it in Settings."
        return str(connection.problem or self.problem)

    def connection(self) -> ForgeConnection | None:
        return ForgeConnection.objects.filter(owner=self.chat.owner_id, site=self.site).first()
