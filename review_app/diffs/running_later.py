"""Finds the changed files that will run later, outside the sandbox."""

from collections.abc import Sequence
from pathlib import Path

from review_app.diffs.ranges import FileDiff
from review_app.repository.run_later import RunLater, install_scripts


def among(root: Path, files: Sequence[FileDiff]) -> list[str]:
    runs_later = RunLater(root)
    kept = [file for file in files if file.after.exists]
    return [file.name for file in kept if runs_later.includes(file.path) or _changes_install_scripts(file)]


def _changes_install_scripts(file: FileDiff) -> bool:
    if file.path.name != "package.json" or file.sides is None:
        return False
    return install_scripts(file.sides[0]) != install_scripts(file.sides[1])
