"""What scanning the folder after each command costs a turn: `python -m tests.benchmarks.scans`."""

import asyncio
import json
import statistics
import tempfile
import threading
import time
from contextlib import contextmanager, nullcontext
from pathlib import Path
from unittest import mock

from tests.benchmarks import progress
from tests.benchmarks.harness import milliseconds, new_chat, set_up_django
from tests.benchmarks.snapshot import make_repository
from tests.support.model_server import Call, Reply, ScriptedModel

FILES, COMMANDS, RUNS = 5000, 20, 3
MODEL_SECONDS = 1


def turn_of_commands(model, folder):
    def reply(body):
        number = next(numbers, None)
        calls = [] if number is None else [Call("bash", {"command": f"date +%N > out{number}", "description": "Write"})]
        return Reply([lambda: time.sleep(MODEL_SECONDS), *([] if calls else ["Done."])], calls)

    numbers = iter(range(COMMANDS))
    model.reset()
    model.otherwise = reply
    chat = new_chat(model, folder)
    chat.start("Run them")
    chat.wait(every=0.05)
    assert chat.session.turns.get().change_set.total_files == COMMANDS


@contextmanager
def turns_in_this_process():
    """Where the scans can be switched off, as they cannot in a server."""
    from sessions_app import runtime
    from sessions_app.runner.running import run_turn

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    runtime.attach(loop, run_turn)
    yield
    runtime.wait_for(runtime.shut_down())


def measure(model):
    from django.conf import settings

    from sessions_app.runner.change_tracking import ChangeTracker

    vars(settings).update(model.environment)
    folder = Path(tempfile.mkdtemp(dir=settings.SCRATCH))
    make_repository(folder, FILES)
    progress.say("Running a first turn")
    turn_of_commands(model, folder)  # Takes the first snapshot, and loads the libraries.
    with_scans, without = [], []
    for _ in progress.counted("Turns with and without scans", range(RUNS)):
        with_scans.append(milliseconds(turn_of_commands, model, folder))
        with mock.patch.object(ChangeTracker, "command", return_value=nullcontext()):
            without.append(milliseconds(turn_of_commands, model, folder))
    with_scans_ms, without_ms = statistics.median(with_scans), statistics.median(without)
    slower = round((with_scans_ms / without_ms - 1) * 100, 1)
    return {"with_scans_ms": with_scans_ms, "without_scans_ms": without_ms, "percent_slower": slower}


if __name__ == "__main__":
    set_up_django()
    with ScriptedModel() as scripted, turns_in_this_process():
        print(json.dumps(measure(scripted)))
