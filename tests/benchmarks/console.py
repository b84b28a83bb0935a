"""What `oda claude` adds to the scripted agent's start, to a key and to a tool call, in a repository of 5,000 files."""

import json
import os
import re
import time
from contextlib import closing
from statistics import median

from tests.benchmarks import harness
from tests.benchmarks.snapshot import make_repository
from tests.support import console
from tests.support.server import Server
from tests.support.waiting import eventually

STARTS = 7
KEYS = 200
CALLS = 30
# Claude Code runs three hooks for a call. A model takes far longer than this between two.
TIMED_CALL = (
    "import time; time.sleep(0.1); began = time.perf_counter(); write('new.txt', str(began)); "
    "hook('PostToolBatch', tool_calls=[]); print('took', (time.perf_counter() - began) * 1000)"
)


def until_printed(shell, keys, pattern):
    """Returns the milliseconds."""
    start = len(shell.printed)
    began = time.perf_counter()
    shell.press(keys)
    eventually(lambda: re.search(pattern, shell.printed[start:]), every=0.0001)
    return (time.perf_counter() - began) * 1000


def measure(shell, command):
    starts = []
    for _ in range(STARTS):
        starts.append(until_printed(shell, f"{command}\r", b"ready "))
        until_printed(shell, "\x04", console.PROMPT.encode())
    until_printed(shell, f"{command}\r", b"ready ")
    until_printed(shell, f"for _ in range({CALLS}): {TIMED_CALL}\r", b"answered")
    calls = [float(took) for took in re.findall(rb"took ([\d.]+)", shell.printed)[-CALLS:]]
    until_printed(shell, f"!stty raw -echo; echo $?; dd bs=1 count={KEYS}; stty sane\r", b"0\n")
    keys = [until_printed(shell, "x", b"x") for _ in range(KEYS)]
    time.sleep(1)
    until_printed(shell, "\x04", console.PROMPT.encode())
    return {"start_ms": median(starts), "key_ms": median(keys), "call_ms": median(calls)}


def main():
    harness.set_up_django()
    from django.conf import settings

    folder = settings.SCRATCH / "repository"
    folder.mkdir()
    make_repository(folder, 5000)
    workspace = harness.new_chat(None, folder).session.workspace
    workspace.trusts_agent_config = True
    workspace.save()
    plugin = settings.SCRATCH / "plugin"
    (plugin / "hooks").mkdir(parents=True)
    (plugin / "hooks/hooks.json").write_text('{"hooks": {}}')
    os.environ["HOME"] = str(plugin)
    with Server(), closing(console.Shell(folder, PATH=console.install(settings.SCRATCH / "bin"))) as shell:
        first = until_printed(shell, "oda claude\r", b"ready ")
        until_printed(shell, "\x04", console.PROMPT.encode())
        alone = measure(shell, f"claude --plugin-dir {plugin} --no-hooks")
        with_oda = measure(shell, "oda claude")
    added = {f"added_{name}": round(with_oda[name] - alone[name], 2) for name in alone}
    print(json.dumps(added | {"added_first_start_ms": round(first - alone["start_ms"])}))


if __name__ == "__main__":
    main()
