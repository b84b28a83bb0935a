import uuid

from django.db import models
from django.utils import timezone

from review_app.leases import lease_end

# The first migration names `lease_end` here.
__all__ = ["Leased", "lease_end"]


class Leased(models.Model):
    """Work that one process does while it keeps renewing a lease. Once that lapses, any process may close it."""

    lease_token = models.UUIDField(default=uuid.uuid4, editable=False)
    lease_until = models.DateTimeField(default=lease_end)
    stop_requested = models.BooleanField(default=False)
    started = models.DateTimeField(default=timezone.now)
    ended = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True
