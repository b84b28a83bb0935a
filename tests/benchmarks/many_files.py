"""`oda diff` and a restore of many files: `python -m tests.benchmarks.many_files [NEW_FILES RESTORED_FILES]`."""

import json
import os
import statistics
import sys
import time
from contextlib import contextmanager
from unittest import mock

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.benchmarks import progress
from tests.benchmarks.harness import milliseconds, new_repository, set_up_django
from tests.support.git import commit_all, git

RUNS = 5
FILES_PER_FOLDER = 20


def write_files(folder, count, word):
    for number in progress.counted("Writing files", range(count)):
        path = folder / f"module{number // FILES_PER_FOLDER}" / f"file{number}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"value_{line} = {word}({number}, {line})\n" for line in range(60)))


def new_chat():
    from django.contrib.auth.models import User

    from sessions_app.models import Account, Mode, Workspace
    from sessions_app.sandbox.policy import access_for
    from tests.review_app.chat import Chat

    owner = User.objects.get(username="owner")
    workspace = Workspace.objects.create(owner=owner, path=str(new_repository()))
    return Chat(owner.pk, access_for(Account.of(owner), workspace, Mode.WORKSPACE_WRITE))


def measure_patch(files):
    """Without the start of the `oda` program, which is the same for any number of files."""
    from review_app.diffs import patch
    from review_app.restoring import revert

    chat = new_chat()
    folder = chat.access.workspace
    with chat.turn():
        write_files(folder, files, "new")
    commit_all(folder)

    def build():
        return patch.build(chat.turns, revert.marks_for_patch(chat.key, chat.access))

    progress.say("Building the patch")
    with CaptureQueriesContext(connection) as queries:
        assert build().data.count(b"diff --git") == files
    return {
        "new_files": files,
        "patch_queries": len(queries),
        "patch_ms": statistics.median(milliseconds(build) for _ in range(RUNS)),
        "git_diff_ms": statistics.median(milliseconds(git, folder, "diff", "HEAD~") for _ in range(RUNS)),
    }


@contextmanager
def timing_flushes():
    """Yields a list with the milliseconds of each flush of a file or folder."""
    times = []
    fsync = os.fsync
    with mock.patch("os.fsync", lambda handle: times.append(milliseconds(fsync, handle))):
        yield times


def measure_restore(files):
    """From finding what to put back to the finished report."""
    chat = new_chat()
    folder = chat.access.workspace
    write_files(folder, files, "old")
    commit_all(folder)
    with chat.turn():
        write_files(folder, files, "new")
    progress.say("Restoring")
    cpu_before = time.process_time()
    with CaptureQueriesContext(connection) as queries, timing_flushes() as flushes:
        total = milliseconds(chat.rewind, everything=True)
    cpu = (time.process_time() - cpu_before) * 1000
    assert not git(folder, "status", "--porcelain")
    return {
        "restored_files": files,
        "restore_queries": len(queries),
        "restore_flushes": len(flushes),
        "restore_ms_a_file": round(total / files, 2),
        "restore_ms_a_file_beside_flushes": round((total - sum(flushes)) / files, 2),
        "restore_cpu_ms_a_file": round(cpu / files, 2),
    }


if __name__ == "__main__":
    set_up_django()
    new_files, restored_files = map(int, sys.argv[1:] or ["5000", "2000"])
    print(json.dumps(measure_patch(new_files) | measure_restore(restored_files)))
