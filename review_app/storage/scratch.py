import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings


def scratch_area() -> Path:
    """Inside the data folder, since sandboxed commands can read and write the system's temporary area."""
    area: Path = settings.ODA_DATA_DIR / "scratch"
    area.mkdir(exist_ok=True)
    return area


@contextmanager
def private_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=scratch_area()) as name:
        yield Path(name)
