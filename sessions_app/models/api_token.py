"""What lets a script act as an account, and what it has asked for."""

import hashlib
from typing import Self

from django.contrib.auth.models import User
from django.db import models
from django.utils import timezone

from review_app.fields import JSONText

NAME_CHARACTERS = 60


def digest_of(secret: str) -> str:
    """Returns the form in which a token is stored. Tokens are long and random, so a fast hash will do."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class ApiTokenQuerySet(models.QuerySet["ApiToken"]):
    def valid(self) -> Self:
        return self.filter(owner__is_active=True).exclude(expires__lte=timezone.now())


class ApiToken(models.Model):
    owner = models.ForeignKey(User, models.CASCADE, related_name="api_tokens", db_index=False)
    name = models.CharField(max_length=NAME_CHARACTERS)
    digest = models.CharField(max_length=64, unique=True)
    full_access = models.BooleanField(default=False, help_text="It may choose Full access, and work in such chats.")
    created = models.DateTimeField(default=timezone.now)
    expires = models.DateTimeField(null=True, blank=True)

    objects = ApiTokenQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["owner", "name"], name="one_token_a_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def terms(self) -> str:
        """How long it lasts and what it may do, in words."""
        lasts = "Never expires"
        if self.expires:
            verb = "Expires" if self.expires > timezone.now() else "Expired"
            lasts = f"{verb} on {self.expires:%-d %b %Y}"
        return f"Full access · {lasts}" if self.full_access else lasts


class ApiRequest(models.Model):
    """A request that came with an Idempotency-Key. A repeat gets its answer."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="api_requests", db_index=False)
    key = models.CharField(max_length=64, help_text="The key's digest.")
    fingerprint = models.CharField(max_length=64, help_text="The digest of its address and body.")
    answer = JSONText(null=True, help_text="Null until it has been carried out.")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "key"], name="one_request_a_key")]
