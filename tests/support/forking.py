"""Runs a Python script in a fork of a process that has imported Oda's libraries, and none of Oda.

A new Python spends up to four seconds on those imports. Start one with `subprocess` where the test is about what gets
imported, or about memory.
"""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

PATIENCE_SECONDS = 120
# None of them reads Django's settings on import, so each fork takes its settings from its own environment.
LIBRARIES = [
    "anyio._backends._asyncio",
    "django.contrib.admin",
    "django.core.management",
    "django.db.migrations",
    "environ",
    "httpx2",
    "markdown_it",
    "openai.resources.chat",
    "pydantic_ai.direct",
    "pydantic_ai.models.openai",
    "pygit2",
    "pygments.lexers",
    "yaml",
]

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(LIBRARIES)


def run(script, arguments, environment, *, cwd=None, text=True):
    """Returns what `subprocess.run` would, with the output captured."""
    with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
        argv = [str(script), *arguments]
        outputs = [stdout.name, stderr.name]
        process = _forks.Process(target=_become, args=[argv, environment, cwd or Path.cwd(), outputs])
        process.start()
        try:
            process.join(PATIENCE_SECONDS)
            if process.is_alive():
                raise subprocess.TimeoutExpired(argv, PATIENCE_SECONDS, stdout.read(), stderr.read())
        finally:
            process.kill()
            process.join()
        printed = [output.read().decode() if text else output.read() for output in (stdout, stderr)]
        return subprocess.CompletedProcess(argv, process.exitcode, *printed)


def _become(argv, environment, cwd, outputs):
    # A collection would touch, and so copy, every page that the fork shares.
    gc.freeze()
    for descriptor, path in enumerate(outputs, start=1):
        with open(path, "ab") as output:
            os.dup2(output.fileno(), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    sys.argv = argv
    runpy.run_path(argv[0], run_name="__main__")
