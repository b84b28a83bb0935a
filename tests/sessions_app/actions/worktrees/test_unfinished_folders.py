"""Oda dies while it makes a worktree, removes one, or brings one back."""

import os
import signal
import warnings

import pytest
from django.db import connection
from django.utils import timezone

from review_app.errors import Refusal
from review_app.git import baseline, copying, scratch
from review_app.git import removing as git_removing
from review_app.models import Checkout
from sessions_app.actions.worktrees import applying, creation, pruning, removing
from tests.support.git import git


def killed_at(module, name, work):
    """Runs `work` in a copy of this process, which is killed when it calls that function."""
    connection.close()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if child == 0:
        setattr(module, name, lambda *arguments, **options: os.kill(os.getpid(), signal.SIGKILL))
        try:
            work()
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    Checkout.objects.update(lease_until=timezone.now())


def test_an_unfinished_worktree_goes_when_the_next_is_made(chat, folder):
    (folder / "mine").write_text("x")
    killed_at(copying, "mirror", lambda: creation.create_for(chat.session, name="dead"))
    assert "oda/dead" in git(folder, "worktree", "list")

    root = creation.create_for(chat.session, name="alive").root

    assert "dead" not in git(folder, "worktree", "list") + git(folder, "for-each-ref")
    assert not list(root.parent.glob("**/*dead*"))


@pytest.mark.slow
def test_uncommitted_files_outlast_a_kill_at_each_point_of_removing_and_bringing_back(chat, folder):
    worktree = creation.create_for(chat.session)
    (worktree.root / "only-here").write_text("precious")

    for module, name in [(git_removing, "_flush"), (removing, "_mark")]:
        killed_at(module, name, lambda: removing.remove(worktree))
    removing.remove(worktree)
    killed_at(git_removing, "mirror", lambda: removing.bring_back(worktree))
    with pytest.raises(Refusal, match="was removed"):
        applying.plan(chat.version)
    removing.bring_back(worktree)

    assert (worktree.root / "only-here").read_text() == "precious"
    assert list(worktree.root.parent.glob(f"**/*{worktree.root.name}*")) == [worktree.root]
    assert "kept" not in git(folder, "for-each-ref")


def test_what_a_kill_leaves_in_the_scratch_area_is_cleared(chat):
    area = creation.create_for(chat.session).root.parent / ".scratch"
    killed_at(baseline, "_with_all_staged", lambda: applying.plan(chat.version))
    assert list(area.iterdir())

    with scratch.beside(chat.session.worktree.root) as in_use:
        pruning.prune(pruning.idle_time())
        assert in_use.exists()
    pruning.prune(pruning.idle_time())

    assert not list(area.iterdir())
