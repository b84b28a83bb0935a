from django.db import models
from django.utils import timezone


class ModelLimits(models.Model):
    """What a provider has refused for one model, so that later turns do not run into it again."""

    class Feature(models.TextChoices):
        PICTURES = "pictures", "pictures"
        REASONING = "reasoning", "reasoning"
        REASONING_OFF = "reasoning-off", "turning reasoning off"
        REASONING_SUMMARIES = "reasoning-summaries", "reasoning summaries"

    # No foreign key, since the model from ODA_MODEL has no row.
    fingerprint = models.CharField(max_length=64, primary_key=True, help_text="Stands for the model and its server.")
    window = models.PositiveIntegerField(null=True, blank=True)
    refused = models.JSONField(default=list, help_text="The features that it does not take.")
    learned = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "model limits"

    def __str__(self) -> str:
        facts = []
        if self.window:
            facts.append(f"holds about {self.window:,} tokens")
        facts += [f"refuses {self.Feature(feature).label}" for feature in self.refused]
        return " and ".join(facts)
