"""The time until a worktree is ready, beside `git worktree add`: `python -m tests.benchmarks.worktree [FILES]`."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import progress
from tests.benchmarks.harness import milliseconds, set_up_django
from tests.benchmarks.snapshot import make_repository
from tests.support.git import git

RUNS = 5


def measure(files):
    """The folder holds one uncommitted edit, which Oda carries along and git does not."""
    from django.conf import settings
    from django.contrib.auth.models import User

    from sessions_app.actions.conversation import chats
    from sessions_app.actions.worktrees import creation
    from sessions_app.models import Workspace

    owner = User.objects.create_superuser("benchmark")
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH) as name:
        folder = Path(name, "repository")
        folder.mkdir()
        make_repository(folder, files)
        (folder / "package0/module0/file0.py").write_text("edited\n")
        workspace = Workspace.objects.create(owner=owner, path=str(folder))
        by_git = []
        by_oda = []
        for run in progress.counted("Worktrees", range(RUNS)):
            by_git.append(milliseconds(git, folder, "worktree", "add", "-q", f"{name}/plain-{run}"))
            by_oda.append(milliseconds(creation.create_for, chats.create(owner, workspace)))
    return {"files": files, "git_ms": statistics.median(by_git), "worktree_ms": statistics.median(by_oda)}


if __name__ == "__main__":
    set_up_django()
    print(json.dumps(measure(int(sys.argv[1]) if sys.argv[1:] else 5000)))
