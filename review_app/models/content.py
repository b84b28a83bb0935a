from django.conf import settings
from django.db import models
from django.utils import timezone

from review_app.fields import JSONText


class Blob(models.Model):
    """A file's bytes, compressed. People never share one, so the store cannot tell one what another has."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64)
    pinned = models.DateTimeField(default=timezone.now)
    stored_size = models.BigIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "digest"], name="one_blob_per_owner_and_digest")]


class Manifest(models.Model):
    """Every recorded path of one repository at one moment. The newest also spares the next snapshot its reading."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    root_key = models.CharField(max_length=32)
    pinned = models.DateTimeField(default=timezone.now)
    ignore_rules = JSONText()
    data = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["owner", "root_key"])]


class Hold(models.Model):
    """Work in progress that has pinned blobs or manifests, and has yet to write the rows that refer to them."""

    created = models.DateTimeField(default=timezone.now)
