"""Notes each day how much disk each person takes up."""

import logging
import subprocess
from pathlib import Path

from django.contrib.auth.models import User
from django.db.models import Sum
from django.db.models.functions import Length
from django.utils import timezone

from review_app.models import Blob, Manifest, SafetyCopy
from review_app.storage import copies
from sessions_app.models import Account, DailyUsage
from sessions_app.sandbox.policy import home_of

logger = logging.getLogger(__name__)
PATIENCE_SECONDS = 120


def measure_once_a_day() -> None:
    """Measures each person's disk use, unless another process has done so today."""
    measured = DailyUsage.objects.filter(day=timezone.localdate(), store_bytes__isnull=False)
    for user in User.objects.exclude(pk__in=measured.values("user")):
        measure(user)


def measure(user: User) -> None:
    copy_bytes, _ = copies.usage(SafetyCopy.objects.filter(owner=user))
    sizes = {
        "store_bytes": _stored_for(user),
        "copy_bytes": copy_bytes,
        "folder_bytes": size_of(home_of(Account.of(user))),
    }
    today = DailyUsage(user=user, day=timezone.localdate(), **sizes)
    DailyUsage.objects.bulk_create(
        [today], update_conflicts=True, unique_fields=["user", "day"], update_fields=[*sizes]
    )


def _stored_for(user: User) -> int:
    contents = Blob.objects.filter(owner=user).aggregate(size=Sum("stored_size", default=0))
    snapshots = Manifest.objects.filter(owner=user).aggregate(size=Sum(Length("data"), default=0))
    return int(contents["size"] + snapshots["size"])


def size_of(folder: Path) -> int | None:
    """Returns the bytes on disk, if it can. `du` follows no link, and counts a hard-linked file once."""
    if not folder.is_dir():
        return 0
    try:
        done = subprocess.run(
            ["du", "-sk", folder], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, timeout=PATIENCE_SECONDS
        )
        return int(done.stdout.partition(b"\t")[0]) * 1024
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        logger.warning("could not measure %s: %s", folder, error)
        return None
