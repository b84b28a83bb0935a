from django.db import models


class Effort(models.TextChoices):
    """How hard a chat's model is asked to reason before it answers."""

    DEFAULT = "", "Default"
    OFF = "off", "Off"
    LOW = "low", "Low"
    MEDIUM = "medium", "Medium"
    HIGH = "high", "High"
