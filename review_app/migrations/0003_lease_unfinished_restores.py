"""Marks the restores that a crash left unfinished, so that the next sweep completes their reports."""

import uuid
from typing import Any

from django.db import migrations
from django.db.models import Q


def mark_unfinished(apps: Any, editor: Any) -> None:
    restores = apps.get_model("review_app", "Restore").objects.using(editor.connection.alias)
    unfinished = Q(finished=None) | Q(undo_begun__isnull=False, undone=False)
    restores.filter(unfinished).update(lease_token=uuid.uuid4())


class Migration(migrations.Migration):
    dependencies = [("review_app", "0002_checkouts")]
    operations = [migrations.RunPython(mark_unfinished)]
