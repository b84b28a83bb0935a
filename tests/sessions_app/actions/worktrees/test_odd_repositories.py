"""Worktrees, applies and commits in repositories that are sparse, or hold others."""

import os

import pytest

from sessions_app.actions.worktrees import applying, creation, removing
from tests.support.committing import name_the_author, ticked
from tests.support.git import VERSION, commit_all, git


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.mark.slow
@pytest.mark.skipif(VERSION < (2, 36), reason="This git gives a new worktree no sparse patterns.")
def test_what_a_sparse_checkout_leaves_out_is_never_taken_for_deleted(chat, folder):
    name_the_author(folder)
    write(folder, {"in/a": "a\n", "out/b": "b\n", "far/c": "c\n"})
    commit_all(folder)
    git(folder, "sparse-checkout", "set", "--cone", "--sparse-index", "in")
    write(folder, {"in/mine": "mine\n"})
    worktree = creation.create_for(chat.session)
    assert not (worktree.root / "out").exists()
    chat.call("bash", command="echo more >> in/a; mkdir out; echo new > out/new; echo b2 > out/b", description="Edit")

    assert [(item.shown, item.action) for item in applying.plan(chat.version).items] == [
        ("in/a", "changed"),
        ("out/b", ""),
        ("out/new", "created"),
    ]
    removing.remove(worktree)
    removing.bring_back(worktree)
    chat.post("commit", file=ticked(chat), message="Edit")
    assert git(worktree.root, "show", "--name-status", "--format=") == "M\tin/a\nM\tout/b\nA\tout/new\n"
    assert not (worktree.root / "far").exists()


def test_work_inside_a_submodule_or_a_new_repository_is_named_and_blocks_nothing(chat, folder):
    commit = git(folder, "rev-parse", "HEAD").strip()
    for name in ("used", "untouched"):
        (folder / name).mkdir()
        git(folder, "update-index", "--add", "--cacheinfo", f"160000,{commit},{name}")
    git(folder, "commit", "-m", "Add submodules")
    root = creation.create_for(chat.session).root
    write(root, {"used/file": "x", "fresh/file": "x", "plain": "x"})
    git(root / "fresh", "init")

    report = applying.apply(chat.version)

    assert (report.restored, [name for name, _ in report.skipped]) == (["plain"], ["fresh", "used"])
    assert "Applied to your folder, with 2 left out" in chat.page()


@pytest.mark.slow
def test_all_that_is_carried_belongs_to_the_start_and_a_later_change_shows_whatever_its_time(chat, folder):
    write(folder, {".gitignore": "*.log\n", "was-folder/a": "a", "was-file": "a", "gone": "a", "same": "old"})
    write(folder, {"tracked.log": "a", "forced.log": "a"})
    git(folder, "add", "--force", "tracked.log")
    commit_all(folder)
    git(folder, "add", "--force", "forced.log")
    git(folder, "config", "core.trustctime", "false")
    for name in ("was-folder/a", "was-file", "gone"):
        (folder / name).unlink()
    (folder / "was-folder").rmdir()
    (folder / "was-folder").symlink_to("was-file")
    write(folder, {"was-file/a": "a", "tracked.log": "edited", "new\nline": "a"})
    root = creation.create_for(chat.session).root
    chat.send("Nothing")
    assert chat.session.worktree.changed_files == 0

    before = (root / "same").stat()
    (root / "same").write_text("new")
    os.utime(root / "same", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert applying.apply(chat.version).restored == ["same"]
