import os
from pathlib import Path
from typing import Any, TypeVar

from django.db import models

from review_app.state import State

P = TypeVar("P", Path, Path | None)


class GitPart(models.TextChoices):
    """What a row stands for in a repository. Any other row has none."""

    STATE = "state", "HEAD, a branch, a tag, the stash or the index"
    FOLDER = "folder", "The git folder as a whole"
    OBJECT = "object", "A file of objects"
    INTERNAL = "internal", "A file that is put back only together with the whole git folder"
    SETTING = "setting", "A file that is put back by itself, such as a hook or the state of a merge"


STATE_PARTS = (GitPart.STATE, GitPart.FOLDER)
HIDDEN_PARTS = (GitPart.OBJECT, GitPart.INTERNAL)


class PathField(models.Field[P, P]):
    """Kept as bytes, since a file's name need not be text."""

    def get_internal_type(self) -> str:
        return "BinaryField"

    def get_prep_value(self, value: Path | None) -> bytes | None:
        return None if value is None else os.fsencode(value)

    def from_db_value(self, value: Any, expression: object, connection: object) -> Path | None:
        return None if value is None else Path(os.fsdecode(bytes(value)))


class StateField(models.Field[State, State]):
    def get_internal_type(self) -> str:
        return "TextField"

    def get_prep_value(self, value: State) -> str:
        return f"{value.mode:o} {value.size} {value.digest}"

    def from_db_value(self, value: str, expression: object, connection: object) -> State:
        mode, size, digest = value.split(" ")
        return State(int(mode, 8), int(size), digest)
