"""How the launcher is called."""

import marshal
import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sessions_app.sandbox import launcher
from sessions_app.sandbox.caps import NO_CAPS, Caps

# These cannot change what the launcher or bubblewrap loads.
HARMLESS_VARIABLES = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")
# It is imported, since Python would compile a script again for each command.
START_LAUNCHER = (
    "-c",
    "import os, sys; sys.path.append(sys.argv.pop(1)); import launcher; os._exit(launcher.main())",
    os.path.dirname(launcher.__file__),
)


@dataclass(frozen=True)
class LaunchSpec:
    """What the launcher starts, and what it does first."""

    argv: Sequence[str]
    handles: Sequence[tuple[Path, int]] | None = None
    """For bubblewrap: what it will mount or copy, each with the flags to open it with."""
    rules: Sequence[tuple[Path, int]] | None = None
    """For Landlock: paths, each with its rights."""
    capabilities: int = 0
    """For Landlock: the bits of those that root keeps."""
    covered: Sequence[Path] = ()
    """For bubblewrap: files and sockets that must not open, if they are still there. This needs `namespaces`."""
    pinned: Sequence[Path] = ()
    """For bubblewrap: symbolic links that must stay as they are. This too needs `namespaces`."""
    namespaces: Sequence[tuple[str, int]] = ()
    """For bubblewrap: those to join first, as a `Route` holds them."""


def launcher_argv(spec: LaunchSpec, grace_seconds: float, caps: Caps = NO_CAPS) -> list[str]:
    covered = [os.fsencode(path) for path in spec.covered]
    pinned = [os.fsencode(path) for path in spec.pinned]
    namespaces = list(spec.namespaces)
    confinement = (_as_bytes(spec.handles), _as_bytes(spec.rules), spec.capabilities, covered, pinned, namespaces)
    orders = (os.getpid(), grace_seconds, confinement, tuple(caps))
    return [sys.executable, "-I", "-S", *START_LAUNCHER, marshal.dumps(orders).hex(), *spec.argv]


def launcher_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """Renames variables for the launcher, so that one such as LD_PRELOAD reaches only the confined command."""
    # Without a locale, Python would add one of its own to the environment.
    carried = {"LC_ALL": "C"}
    for name, value in environment.items():
        prefix = "" if name in HARMLESS_VARIABLES else launcher.CARRIED_PREFIX
        carried[prefix + name] = value
    return carried


def _as_bytes(paths: Sequence[tuple[Path, int]] | None) -> list[tuple[bytes, int]] | None:
    if paths is None:
        return None
    return [(os.fsencode(path), number) for path, number in paths]
