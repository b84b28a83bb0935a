"""Reads the lines that a program adds to its transcript."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from review_app.storage.files import open_folder, open_leaf

LONGEST_TAIL = 1_000_000


class Transcript:
    def __init__(self, state_folder: Path) -> None:
        self._state_folder = state_folder.resolve()
        self._path: Path | None = None
        self._offset = 0

    def follow(self, name: str) -> None:
        """Goes on from this file's present end. A hook can be forged, so it must be in the program's own folder."""
        path = Path(os.path.realpath(name))
        is_own = path.suffix == ".jsonl" and path.is_relative_to(self._state_folder)
        self._path = path if is_own else None
        self._offset = 0
        with suppress(OSError):
            self._offset = path.stat().st_size

    def new_records(self) -> list[Any]:
        records = []
        for line in self._new_lines():
            with suppress(ValueError, RecursionError):
                records.append(json.loads(line))
        return records

    def _new_lines(self) -> list[bytes]:
        if self._path is None:
            return []
        try:
            with open_folder(self._path.parent) as folder, open_leaf(folder, self._path.name) as file:
                file.seek(max(self._offset, os.fstat(file.fileno()).st_size - LONGEST_TAIL))
                *lines, unfinished = file.read(LONGEST_TAIL).split(b"\n")
                self._offset = file.tell() - len(unfinished)
        except OSError:
            return []
        return lines
