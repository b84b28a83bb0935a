"""Keeps what Oda finds out about a model from its provider's refusals."""

import hashlib
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from sessions_app.models import LanguageModel, ModelLimits

# Providers raise limits and verify accounts without telling us. Finding a limit again costs one refused request.
REMEMBERED_FOR = timedelta(days=7)


def of(model: LanguageModel) -> ModelLimits:
    fingerprint = _fingerprint(model)
    fresh = ModelLimits.objects.filter(pk=fingerprint, learned__gt=timezone.now() - REMEMBERED_FOR)
    return fresh.first() or ModelLimits(pk=fingerprint)


@transaction.atomic
def remember(model: LanguageModel, *, window: int | None = None, refused: ModelLimits.Feature | None = None) -> None:
    limits = of(model)
    if window:
        limits.window = window
    if refused and refused not in limits.refused:
        limits.refused.append(refused)
    fields = {"window": limits.window, "refused": limits.refused, "learned": timezone.now()}
    ModelLimits.objects.update_or_create(pk=limits.pk, defaults=fields)


def forget(model: LanguageModel) -> None:
    ModelLimits.objects.filter(pk=_fingerprint(model)).delete()


def _fingerprint(model: LanguageModel) -> str:
    """A person who states another window knows better than we did, so that starts afresh too."""
    identity = (str(model.provider), model.name, model.base_url, model.context_window)
    return hashlib.sha256(repr(identity).encode()).hexdigest()
