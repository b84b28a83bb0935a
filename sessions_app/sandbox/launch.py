"""How the launcher is called."""

import marshal
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from sessions_app.sandbox import launcher


def launched(
    argv: Sequence[str], *, pinned: Sequence[Path] = (), rules: Sequence[tuple[Path, int]] | None = None
) -> list[str]:
    """`pinned` are opened for bubblewrap to mount; `rules` are Landlock's."""
    plain_rules = None if rules is None else [(str(path), rights) for path, rights in rules]
    plan = marshal.dumps((os.getpid(), [str(path) for path in pinned], plain_rules))
    return [sys.executable, "-I", "-S", launcher.__file__, plan.hex(), *argv]
