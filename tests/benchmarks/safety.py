"""What safety copies cost a turn with one command: `python -m tests.benchmarks.safety`."""

import json
import os
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from tests.benchmarks import progress
from tests.benchmarks.harness import milliseconds, new_chat, set_up_django
from tests.benchmarks.scans import turns_in_this_process
from tests.benchmarks.snapshot import make_repository
from tests.support.model_server import ScriptedModel

TRACKED, DEPENDENCIES, IGNORED, IGNORED_BYTES = 8000, 50_000, 5000, 1024**3
RUNS = 15


def make_project(folder):
    (folder / ".gitignore").write_text("node_modules/\ndata/\n")
    (folder / "package-lock.json").write_text("{}")
    make_repository(folder, TRACKED)
    for number in progress.counted("Writing dependencies", range(DEPENDENCIES)):
        path = folder / "node_modules" / f"package{number // 25}" / f"file{number}.js"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"export default {number};\n")
    for number in progress.counted("Writing data", range(IGNORED)):
        path = folder / "data" / f"run{number // 100}" / f"{number}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(os.urandom(IGNORED_BYTES // IGNORED))


def turn_with_a_command(model, chat):
    model.will_call("bash", command="date +%N > out.txt", description="Write")
    chat.start("Run it")
    change_set = chat.wait().change_set
    assert (change_set.total_files, change_set.problem) == (1, "")


def without_safety_copies():
    """The turn then takes its snapshots, and nothing else."""
    from review_app.recording import lifecycle, scans

    patches = ExitStack()
    patches.enter_context(mock.patch.object(lifecycle.taking, "take", return_value=mock.Mock(manifest=None)))
    patches.enter_context(mock.patch.object(scans.Scan, "_compare_copies"))
    patches.enter_context(mock.patch("review_app.recording.uncopied", return_value=[]))
    return patches


def measure(model):
    from django.conf import settings

    from review_app import recording
    from review_app.recording.snapshots.reader import RACY_SECONDS
    from review_app.storage import copies
    from sessions_app.runner.disk_usage import size_of
    from sessions_app.sandbox.policy import recording_access

    vars(settings).update(model.environment)
    folder = Path(tempfile.mkdtemp(dir=settings.SCRATCH))
    make_project(folder)
    time.sleep(RACY_SECONDS)
    chat = new_chat(model, folder)
    progress.say("Making the first copies")
    first = milliseconds(recording.warm, chat.session.owner_id, recording_access(chat.session))
    turn_with_a_command(model, chat)  # Loads the libraries.
    stored = size_of(copies.folder())
    with_copies, without = [], []
    for _ in progress.counted("Turns with and without copies", range(RUNS)):
        with_copies.append(milliseconds(turn_with_a_command, model, chat))
        with without_safety_copies():
            without.append(milliseconds(turn_with_a_command, model, chat))
    return {
        "first_copies_ms": first,
        "stored_mib": round(stored / 2**20),
        "stored_since_kib": (size_of(copies.folder()) - stored) // 1024,
        "turn_ms": statistics.median(with_copies),
        "turn_without_copies_ms": statistics.median(without),
    }


if __name__ == "__main__":
    set_up_django()
    with ScriptedModel() as scripted, turns_in_this_process():
        print(json.dumps(measure(scripted)))
