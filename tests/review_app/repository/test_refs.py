import os
import subprocess
import time

import pytest

from review_app.access import Access
from review_app.repository import private_git, refs
from tests.support.git import commit_all, git


def ordinary(folder):
    return Access("read-only", folder, (), writable=(), trusted=False, readable=(folder,))


def test_loose_packed_detached_and_unborn_heads_are_read_and_nothing_is_written(folder, scratch):
    first = git(folder, "rev-parse", "HEAD").strip()
    git(folder, "branch", "packed/caf\udce9")
    git(folder, "pack-refs", "--all")
    commit_all(folder)
    second = git(folder, "rev-parse", "HEAD").strip()
    git(folder, "worktree", "add", "-q", "--detach", scratch / "linked", first)
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    found = refs.read(folder)
    assert (found.head, found.branch, found.branches) == (second, "main", {"main": second, "packed/caf\udce9": first})
    linked = refs.read(scratch / "linked")
    assert (linked.head, linked.branch, linked.branches) == (first, "", found.branches)
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before
    git(folder, "switch", "-q", "--orphan", "new")
    assert (refs.read(folder).head, refs.read(folder).branch) == ("", "new")


def test_unchanged_refs_start_no_process(folder, monkeypatch):
    found = refs.read(folder)
    monkeypatch.setattr(subprocess, "Popen", None)
    assert refs.read(folder) == found


def test_no_link_or_pointer_leads_an_ordinary_account_to_another_repository(folder, scratch):
    git(folder, "pack-refs", "--all", "--no-prune")
    own = scratch / "own"
    git(scratch, "init", "-q", "-b", "main", own)
    (own / ".git/packed-refs").symlink_to(folder / ".git/packed-refs")
    (own / ".git/refs/heads/main").symlink_to(folder / ".git/refs/heads/main")
    os.mkfifo(own / ".git/refs/heads/pipe")
    assert refs.of_workspace(ordinary(own)) == refs.Refs(branch="main")

    git(folder, "worktree", "add", "-q", scratch / "linked")
    found = refs.of_workspace(ordinary(scratch / "linked"))
    assert "closed to your account" in found.problem
    assert not found.commits


def test_a_private_git_past_its_deadline_is_stopped(folder):
    os.mkfifo(folder / "pipe")
    with private_git.empty(deadline=time.monotonic() + 0.1) as private:
        stalled = private.git.in_background("config", "--file", str(folder / "pipe"), "--list")
        with pytest.raises(TimeoutError), stalled as running:
            running.output()
    assert running.process.returncode is not None
