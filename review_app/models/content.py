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


class SafetyCopy(models.Model):
    """A file's bytes, kept as a file in the data folder. Only a restore ever reads one."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64)
    name = models.CharField(max_length=32, help_text="Random, so that pruning never meets a newer copy's file.")
    checkout_key = models.CharField(max_length=32, blank=True, help_text="Whose budget it counts towards, if anyone's.")
    size = models.BigIntegerField(help_text="On disk, which is less than its length if it has holes.")
    is_link = models.BooleanField(default=False, help_text="It is a hard link to one of git's objects.")
    pinned = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "digest"], name="one_copy_per_owner_and_digest")]
        indexes = [models.Index(fields=["owner", "checkout_key"], name="copies_of_a_checkout")]


class Manifest(models.Model):
    """Every recorded path of one repository at one moment. The newest also spares the next snapshot its reading."""

    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    root_key = models.CharField(max_length=32)
    pinned = models.DateTimeField(default=timezone.now)
    ignore_rules = JSONText()
    extent = JSONText(null=True, help_text="For a manifest of safety copies, what it covers and what it leaves out.")
    data = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["owner", "root_key"])]


class Hold(models.Model):
    """Work in progress that has pinned blobs or manifests, and has yet to write the rows that refer to them."""

    created = models.DateTimeField(default=timezone.now)
