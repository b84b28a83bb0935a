"""The files that hold safety copies. A copy counts once its row exists, and the row follows the file's flush."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db.models import Count, QuerySet, Sum
from django.utils import timezone

from review_app.models import SafetyCopy
from review_app.state import State
from review_app.storage import disk, store, streaming
from review_app.storage.files import open_folder, open_leaf

# Copies never take the last gibibyte of a disk, or the last twentieth of a small one.
SPARE_BYTES = 1024**3
SPARE_PART = 20


def folder() -> Path:
    path: Path = settings.ODA_DATA_DIR / "copies"
    return path


def path_of(name: str) -> Path:
    return folder() / name[:2] / name


def room_on_disk() -> int:
    usage = shutil.disk_usage(settings.ODA_DATA_DIR)
    return usage.free - min(SPARE_BYTES, usage.total // SPARE_PART)


def size_on_disk(status: os.stat_result) -> int:
    return min(status.st_size, status.st_blocks * 512)


def make(owner_id: int, source: Path, digest: str, *, may_link: bool = False) -> SafetyCopy:
    """Copy a file, and return its row for `save`. The caller must make sure that `digest` is the copy's."""
    copy = SafetyCopy(owner_id=owner_id, digest=digest, name=uuid.uuid4().hex)
    target = path_of(copy.name)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with open_folder(source.parent) as parent, open_leaf(parent, source.name) as original:
            copy.is_link = may_link and _link(parent, source.name, target)
            if not copy.is_link:
                with open(target, "xb") as file:
                    streaming.copy(original.fileno(), file.fileno())
        copy.size = size_on_disk(target.lstat())
    except BaseException:
        target.unlink(missing_ok=True)
        raise
    return copy


def _link(parent: int, name: str, target: Path) -> bool:
    with suppress(OSError):  # It lies on another disk.
        os.link(name, target, src_dir_fd=parent, follow_symlinks=False)
        if stat.S_ISREG(target.lstat().st_mode):
            return True
        target.unlink()
    return False


def state_of(copy: SafetyCopy) -> State:
    """Return the state of the copy's file, from its bytes."""
    return disk.state_of(path_of(copy.name))


def save(made: Sequence[SafetyCopy]) -> None:
    """Flush the copies and add their rows, inside `store.holding`. Any that the store has by now are dropped."""
    if not made:
        return
    rows = SafetyCopy.objects.filter(owner_id=made[0].owner_id, digest__in=[copy.digest for copy in made])
    try:
        for copy in made:
            with path_of(copy.name).open("rb") as file:
                os.fsync(file.fileno())
        SafetyCopy.objects.bulk_create(made, ignore_conflicts=True)
    except Exception:
        discard(copy.name for copy in made)
        raise
    rows.update(pinned=timezone.now())
    discard({copy.name for copy in made}.difference(rows.values_list("name", flat=True)))


def discard(names: Iterable[str]) -> None:
    for name in names:
        path_of(name).unlink(missing_ok=True)


def pin(owner_id: int, digests: Iterable[str]) -> set[str]:
    """Return those that the store has, as a copy or as a blob."""
    wanted = set(digests)
    found = store.pin(owner_id, wanted, SafetyCopy)
    return found | store.pin(owner_id, wanted - found)


def present(owner_id: int, digests: Iterable[str]) -> set[str]:
    """Return those that the store has, as a copy or as a blob, without pinning them."""
    wanted = set(digests)
    return store.present(owner_id, wanted) | store.present(owner_id, wanted, SafetyCopy)


def files_of(owner_id: int, states: Iterable[State]) -> dict[str, Path]:
    """Return the copies' files by digest, for the states that have one."""
    rows = SafetyCopy.objects.filter(owner_id=owner_id, digest__in={state.digest for state in states})
    return {digest: path_of(name) for digest, name in rows.values_list("digest", "name")}


def fetch_small(owner_id: int, states: Sequence[State]) -> dict[str, bytes]:
    """Return contents as `store.fetch_many` does, from copies too, for the states that are small enough to compare."""
    small = [state for state in states if state.size <= settings.ODA_COMPARE_BYTES]
    contents = store.fetch_many(owner_id, small)
    for digest, path in files_of(owner_id, small).items():
        with suppress(FileNotFoundError):
            contents[digest] = path.read_bytes()
    return contents


def usage(rows: QuerySet[SafetyCopy]) -> tuple[int, int]:
    """Return the bytes and the number of files. A hard link takes no room while git still has the object."""
    totals = rows.aggregate(size=Sum("size", default=0), count=Count("pk"))
    size = totals["size"]
    for name, link_size in rows.filter(is_link=True).values_list("name", "size"):
        with suppress(FileNotFoundError):
            if path_of(name).stat().st_nlink > 1:
                size -= link_size
    return size, totals["count"]


def delete(ids: Sequence[int], horizon: datetime) -> None:
    """Delete these copies, but for any that were pinned since `horizon`."""
    for batch in store.batches(ids):
        rows = SafetyCopy.objects.filter(pk__in=batch)
        names = set(rows.values_list("name", flat=True))
        rows.filter(pinned__lt=horizon).delete()
        discard(names.difference(rows.values_list("name", flat=True)))


def clear_strays() -> set[int]:
    """Delete the files that have no row, and the rows that have no file. Return the owners of those rows."""
    # A file waits for its row for a batch at most, and the margin is for a disk that keeps coarse times.
    settled = store.horizon().timestamp() - 2
    rows = dict(SafetyCopy.objects.values_list("name", "pk"))
    for path in folder().glob("*/*"):
        with suppress(FileNotFoundError):
            if not rows.pop(path.name, None) and path.lstat().st_ctime < settled:
                path.unlink()
    owners: set[int] = set()
    for batch in store.batches(list(rows.values())):
        lost = SafetyCopy.objects.filter(pk__in=batch)
        owners.update(lost.values_list("owner", flat=True))
        lost.delete()
    return owners
