"""A chat that colleagues may review, and what they say of it."""

from django.contrib.auth.models import User
from django.db import models
from django.db.models import Q, QuerySet
from django.utils import timezone

from review_app.fields import FreeText, JSONText
from review_app.models import Comment
from review_app.models.columns import StateField
from sessions_app.models.chat import Session, Version
from sessions_app.models.payloads import SentComment


class Share(models.Model):
    """It covers every version of the chat, and its helper chats."""

    chat = models.ForeignKey(Session, models.CASCADE, related_name="shares")
    person = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", help_text="Empty for every account.")
    asked = models.DateTimeField(null=True, help_text="Set while the owner waits for this person's verdict.")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["chat", "person"], name="one_share_a_person"),
            models.UniqueConstraint(fields=["chat"], condition=Q(person=None), name="one_share_with_everyone"),
        ]

    def __str__(self) -> str:
        return str(self.person or "Every account")

    @classmethod
    def open_to(cls, user_id: int) -> QuerySet["Share"]:
        """A disabled owner could not take a chat back, so theirs are shared with nobody."""
        shares = cls.objects.filter(Q(person=user_id) | Q(person=None), chat__owner__is_active=True)
        return shares.exclude(chat__owner=user_id)

    @classmethod
    def admits(cls, user: User, chat: Session) -> bool:
        # A second opinion is given the changes to private files too.
        if chat.parent:
            return not hasattr(chat, "opinion") and cls.admits(user, chat.parent)
        return cls.open_to(user.pk).filter(chat=chat).exists()


class Verdict(models.Model):
    """A reviewer's latest word on a chat. It stays when the chat is no longer shared with them."""

    chat = models.ForeignKey(Session, models.CASCADE, related_name="verdicts")
    reviewer = models.ForeignKey(User, models.CASCADE, related_name="+")
    approves = models.BooleanField(help_text="Otherwise it asks for changes.")
    note = FreeText(blank=True)
    version_number = models.PositiveIntegerField()
    files = JSONText(default=dict, help_text="A mark for each changed file as the reviewer could see it, by name.")
    given = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chat", "reviewer"], name="one_verdict_a_reviewer")]

    def __str__(self) -> str:
        if self.approves:
            return f"{self.reviewer} approved"
        return f"{self.reviewer} asked for changes"


class Thread(models.Model):
    """A discussion of some lines of a review. The agent hears of it only if the chat's owner picks it."""

    chat = models.ForeignKey(Session, models.CASCADE, related_name="threads")
    version = models.ForeignKey(Version, models.CASCADE, related_name="+")
    first_seq = models.PositiveIntegerField(help_text="That of the first turn in the review where it began.")
    last_seq = models.PositiveIntegerField(help_text="That of the last.")
    file_key = models.CharField(max_length=32)
    path = FreeText(help_text="The file's name as the review shows it.")
    side = models.CharField(max_length=3, choices=Comment.Side)
    content = StateField(help_text="The file whose lines these are.")
    first_line = models.PositiveIntegerField()
    last_line = models.PositiveIntegerField()
    quote = FreeText(blank=True)
    resolved_by = models.CharField(max_length=150, blank=True)
    picked_text = FreeText(blank=True, help_text="What it said when the owner last picked it for the agent.")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        if self.first_line == self.last_line:
            return f"{self.path}:{self.first_line}"
        return f"{self.path}:{self.first_line}–{self.last_line}"

    @property
    def as_picked(self) -> SentComment:
        return SentComment(
            path=self.path,
            side=self.side,
            first_line=self.first_line,
            last_line=self.last_line,
            quote=self.quote,
            text=self.picked_text,
        )


class Remark(models.Model):
    """A thread's first comment, or a reply."""

    thread = models.ForeignKey(Thread, models.CASCADE, related_name="remarks")
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    text = FreeText()
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.author_name}: {self.text}"

    @property
    def author_name(self) -> str:
        return str(self.author or "A former colleague")
