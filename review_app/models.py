from django.conf import settings
from django.db import models


class ChangeSet(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    chat_key = models.UUIDField(db_index=True)


class Restore(models.Model):
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    chat_key = models.UUIDField(db_index=True)
