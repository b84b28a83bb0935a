from pathlib import PurePath

from django.contrib.auth.models import User
from django.db import models


class Account(models.Model):
    """What a user may do, and how they like Oda."""

    class TextSize(models.TextChoices):
        SMALL = "small"
        NORMAL = "normal"
        LARGE = "large"
        LARGER = "larger"

    user = models.OneToOneField(User, models.CASCADE, primary_key=True)
    trusted = models.BooleanField(
        default=False, help_text="May open any folder and use Full access: in effect an administrator of the server."
    )
    network = models.BooleanField(
        default=False, help_text="Gives an ordinary account's commands and web tools network."
    )
    max_running_turns = models.PositiveIntegerField(null=True, blank=True, help_text="Empty means no limit.")
    max_tokens_a_day = models.PositiveBigIntegerField(null=True, blank=True, help_text="Empty means no limit.")
    text_size = models.CharField(max_length=10, choices=TextSize, default=TextSize.NORMAL)
    last_model = models.CharField(max_length=20, blank=True, editable=False)

    def __str__(self) -> str:
        return self.user.username

    @classmethod
    def of(cls, user: User) -> "Account":
        if not hasattr(user, "account"):
            user.account = cls.objects.get_or_create(user=user)[0]
        return user.account

    @property
    def is_trusted(self) -> bool:
        return self.trusted or self.user.is_superuser

    @property
    def has_network(self) -> bool:
        return self.network or self.is_trusted


class DailyUsage(models.Model):
    """Kept apart from chats, so that deleting one gives no tokens back."""

    user = models.ForeignKey(User, models.CASCADE)
    day = models.DateField()
    tokens = models.PositiveBigIntegerField(default=0)

    class Meta:
        verbose_name_plural = "daily usage"
        constraints = [models.UniqueConstraint(fields=["user", "day"], name="one_usage_row_a_day")]


class Workspace(models.Model):
    """A folder that a user works in. For an ordinary account, the row is also the grant."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="workspaces")
    path = models.CharField(max_length=1024)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "path"], name="one_workspace_a_path")]

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        return PurePath(self.path).name or self.path
