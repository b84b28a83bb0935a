"""On a disk that ignores case or Unicode form, as a Mac's does, a file answers to several names. This finds its own."""

import os
import unicodedata
from pathlib import Path


def on_disk(folder: Path, relative: Path) -> Path:
    for name in relative.parts:
        folder = folder / _own_name(folder, name)
    return folder


def _own_name(folder: Path, name: str) -> str:
    # Listing a folder is slow, so it is done only where another spelling leads somewhere too.
    if not any(os.path.lexists(folder / other) for other in _other_spellings(name)):
        return name
    try:
        names = os.listdir(folder)
    except OSError:
        return name
    if name in names or not os.path.lexists(folder / name):
        return name
    return next((listed for listed in names if _folded(listed) == _folded(name)), name)


def _other_spellings(name: str) -> set[str]:
    return {name.swapcase(), unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)} - {name}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
