"""Keeps a worktree's commands from running the folder's code, which would make broken work pass its tests."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from review_app.access import Roots
from review_app.repository.layout import read_small

NAMES_FOLDERS = re.compile(r".*PATH|VIRTUAL_ENV|CONDA_PREFIX|UV_PROJECT_ENVIRONMENT|PERL5LIB|RUBYLIB")
EDITABLE_INSTALLS = ("lib/python3*/*-packages/*.pth", "lib/python3*/*-packages/*editable*.py")


def variables_for(roots: Roots, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variables to change, so that each path into the folder leads to the same place in the worktree."""
    if Path.home().is_relative_to(roots.folder):
        return {}  # The person's toolchains lie in it.
    changed = {}
    for name, value in environment.items():
        if NAMES_FOLDERS.fullmatch(name):
            changed[name] = os.pathsep.join(_moved(roots, entry) for entry in value.split(os.pathsep))
    # Python looks here before it follows an editable install.
    if sources := [_moved(roots, str(source)) for source in _editable_sources(roots.folder, environment)]:
        entries = [*filter(None, [changed.get("PYTHONPATH")]), *dict.fromkeys(sources)]
        changed["PYTHONPATH"] = os.pathsep.join(entries)
    return changed


def _moved(roots: Roots, entry: str) -> str:
    if not os.path.isabs(entry):
        return entry
    # Its last part is not followed, since it may be a link to somewhere else, as a virtualenv can be.
    path = Path(os.path.realpath(os.path.dirname(entry)), os.path.basename(entry))
    for spelling in (Path(entry), path, path.resolve()):
        if spelling.is_relative_to(roots.folder):
            return str(roots.worktree / spelling.relative_to(roots.folder))
    return entry


def _editable_sources(folder: Path, environment: Mapping[str, str]) -> Iterator[Path]:
    """Yield the places in the folder from which a Python that is in reach imports packages."""
    prefixes = [Path(entry).parent for entry in environment["PATH"].split(os.pathsep) if os.path.isabs(entry)]
    prefixes += [Path(environment["HOME"], ".local"), folder / ".venv", folder / "venv"]
    for prefix in dict.fromkeys(prefixes):
        for file in (file for pattern in EDITABLE_INSTALLS for file in prefix.glob(pattern)):
            text = os.fsdecode(read_small(file).replace(b"\0", b""))
            # A finder names each package itself, and a .pth file the folder that holds them.
            sources = [Path(line) for line in text.splitlines() if line.startswith("/")]
            for line in re.findall(r"(?m)^MAPPING.*|.*map_module.*", text):
                packages = re.findall(r"'(/[^']+?)(?:/__init__\.py)?'", line)
                sources += [Path(package).parent for package in packages]
            yield from (source for source in sources if source.resolve().is_relative_to(folder))
