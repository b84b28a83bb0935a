import uuid
from datetime import datetime, timedelta

from django.conf import settings
from django.db import models
from django.utils import timezone


def lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.ODA_LEASE_SECONDS)


class Leased(models.Model):
    """Work that one process does while it keeps renewing a lease. Once that lapses, any process may close it."""

    lease_token = models.UUIDField(default=uuid.uuid4, editable=False)
    lease_until = models.DateTimeField(default=lease_end)
    stop_requested = models.BooleanField(default=False)
    started = models.DateTimeField(default=timezone.now)
    ended = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True
