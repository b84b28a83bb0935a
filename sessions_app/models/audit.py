"""The log of who gave or took access. It only grows."""

from django.contrib.auth.models import User
from django.db import models

from review_app.fields import FreeText


class AuditEntry(models.Model):
    """It holds names as they were at the time, so that it outlasts a deleted chat and a renamed account."""

    class Action(models.TextChoices):
        SHARED = "shared", "Shared a chat"
        UNSHARED = "unshared", "Stopped sharing a chat"
        GRANTED = "granted", "Granted a folder"
        TOOK_BACK = "took-back", "Took a folder back"
        ADDED = "added", "Added an account"
        INVITED = "invited", "Made an invitation link"
        CHANGED = "changed", "Changed an account"
        UNLOCKED = "unlocked", "Lifted a lockout"
        LINKED = "linked", "Linked single sign-on"
        UNLINKED = "unlinked", "Unlinked single sign-on"

    time = models.DateTimeField("time (UTC)", auto_now_add=True)
    actor = models.CharField("who", max_length=150)
    action = models.CharField(max_length=20, choices=Action)
    person = models.CharField("for whom", max_length=150)
    detail = FreeText(blank=True)

    class Meta:
        verbose_name = "access log entry"
        verbose_name_plural = "access log"

    def __str__(self) -> str:
        return f"{self.actor}: {self.get_action_display()}"

    @classmethod
    def note(cls, actor: User, action: Action, person: User | None, detail: str = "") -> None:
        """Call it in the transaction that makes the change. A `person` of None stands for every account."""
        # No user name can hold a space.
        name = "every account"
        if person:
            name = person.username
        cls.objects.create(actor=actor.username, action=action, person=name, detail=detail)
