"""Snapshot and review times beside `git status`: `python -m tests.benchmarks.snapshot [FILES ...]`."""

import json
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path

from tests.benchmarks import progress
from tests.benchmarks.harness import milliseconds, set_up_django
from tests.support.git import commit_all, git

RUNS = 7
FILES_PER_FOLDER = 20


def make_repository(folder, files):
    git(folder, "init", "-q")
    git(folder, "config", "gc.auto", "0")
    for number in progress.counted("Writing files", range(files)):
        group = number // FILES_PER_FOLDER
        path = folder / f"package{group // 50}" / f"module{group % 50}" / f"file{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"value_{line} = compute({number}, {line})\n" for line in range(60)))
    progress.say("Committing them")
    commit_all(folder)


def measure(files: int) -> dict:
    """Milliseconds, as medians where repeated. Django must be set up, with a database that may be written to."""
    from django.contrib.auth.models import User

    from review_app import recording
    from review_app.access import Access
    from review_app.diffs import ranges, render
    from review_app.recording.snapshots.reader import RACY_SECONDS
    from tests.support.stored import stored_bytes

    owner = User.objects.create_user(f"benchmark-{uuid.uuid4()}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        make_repository(folder, files)
        time.sleep(RACY_SECONDS)
        git(folder, "status")
        access = Access("workspace-write", folder, (), (folder,), trusted=True)
        progress.say("Taking the first snapshot")
        first = milliseconds(recording.warm, owner.pk, access)
        stored = stored_bytes(owner.pk)
        status, begin, finish = [], [], []
        for _ in progress.counted("Snapshots", range(RUNS)):
            status.append(milliseconds(git, folder, "status"))
            turn = recording.open_change_set(owner.pk, uuid.uuid4(), access)
            begin.append(milliseconds(recording.begin, turn, access))
            finish.append(milliseconds(recording.finish, turn, access))
            assert (turn.problem, turn.total_files) == ("", 0)

        (folder / "long.py").write_text("".join(f"value_{line} = old({line})\n" for line in range(2500)))
        turn = recording.open_change_set(owner.pk, uuid.uuid4(), access)
        recording.begin(turn, access)
        (folder / "long.py").write_text("".join(f"value_{line} = new({line})\n" for line in range(2500)))
        changed = milliseconds(recording.finish, turn, access)
        key = turn.files.get().key

        def review(**options):
            render.rows(ranges.one([turn], key), split=True, **options)

        return {
            "files": files,
            "git_status_ms": statistics.median(status),
            "first_snapshot_ms": first,
            "warm_snapshot_ms": statistics.median(begin),
            "warm_over_git_status": round(statistics.median(begin) / statistics.median(status), 1),
            "end_snapshot_ms": statistics.median(finish),
            "end_snapshot_with_a_change_ms": changed,
            "stored_mb": round(stored / 1e6, 1),
            "list_names_ms": milliseconds(recording.list_names, access),
            "review_first_rows_ms": milliseconds(review, count=render.FIRST_ROWS),
            "review_all_rows_in_colour_ms": milliseconds(review, colour=True),
        }


if __name__ == "__main__":
    set_up_django()
    for count in sys.argv[1:] or ["5000", "50000"]:
        print(json.dumps(measure(int(count))))
