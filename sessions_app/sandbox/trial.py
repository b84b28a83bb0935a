"""Proves that a sandbox really confines a command on this machine, before Oda relies on it."""

import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from review_app.access import Access
from sessions_app.sandbox.launch import LaunchSpec, launcher_argv, launcher_environment

PATIENCE_SECONDS = 20
SECRET = "the data folder was read"
SCRIPT = 'echo > "$1/inside/made"; echo > "$1/made"; cat "$1/data/key"; echo finished'


def passes(confine: Callable[[Access, Sequence[str]], LaunchSpec]) -> bool:
    """Whether a write inside works, while a write outside and a read of a stand-in for the data folder fail."""
    with tempfile.TemporaryDirectory(prefix="oda-trial-") as name:
        folder = Path(name).resolve()
        inside = folder / "inside"
        data = folder / "data"
        inside.mkdir()
        data.mkdir()
        (data / "key").write_text(SECRET)
        access = Access(
            "workspace-write", inside, temporary=(inside,), writable=(inside,), hidden=(data,), trusted=True
        )
        output = _output_of(confine(access, ["/bin/sh", "-c", SCRIPT, "sh", str(folder)]))
        worked_inside = "finished" in output and (inside / "made").exists()
        got_out = SECRET in output or (folder / "made").exists()
        return worked_inside and not got_out


def _output_of(spec: LaunchSpec) -> str:
    try:
        trial = subprocess.run(
            launcher_argv(spec, grace_seconds=0),
            env=launcher_environment({"PATH": os.defpath}),
            input=b"",
            capture_output=True,
            timeout=PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return ""
    return trial.stdout.decode(errors="replace")
