"""What a manifest of safety copies covers and leaves out. Its names are absolute, as are the manifest's own."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from review_app.models import Manifest
from review_app.state import path_key


@dataclass
class Extent:
    exempt: list[str] = field(default_factory=list)
    """What needs no copies: a tool can rebuild it, or the person said so."""
    too_many: dict[str, list[float]] = field(default_factory=dict)
    """Folders that do not fit and take long to list, each with its bytes and when it was measured."""
    closed: list[str] = field(default_factory=list)
    """Folders that could not be listed."""
    uncopied: dict[str, int] = field(default_factory=dict)
    """What should have copies and has none, each with its bytes."""
    repositories: dict[str, list[str]] = field(default_factory=dict)
    """For each repository's root: its own git folder, and the one that it shares with its other checkouts."""
    object_folders: dict[str, list[float]] = field(default_factory=dict)
    """For each full folder of loose objects: when it last changed, and its bytes."""
    is_cut_short: bool = False
    """Time ran out, so the next pass will copy more."""

    @classmethod
    def of(cls, manifest: Manifest | None) -> Self:
        return cls(**((manifest and manifest.extent) or {}))

    def stored(self) -> dict[str, Any]:
        return vars(self)

    def unlisted(self) -> list[bytes]:
        """Return the paths whose files the manifest knows nothing of."""
        return [os.fsencode(name) for name in (*self.exempt, *self.too_many, *self.closed)]


def key_of(workspace: Path) -> str:
    """Return the key of a checkout's line of safety manifests. No recorded folder has it."""
    return path_key(workspace / ".git" / "copies")


def newest(owner_id: int, workspace: Path) -> Extent:
    rows = Manifest.objects.filter(owner_id=owner_id, root_key=key_of(workspace))
    return Extent(**(rows.values_list("extent", flat=True).last() or {}))
