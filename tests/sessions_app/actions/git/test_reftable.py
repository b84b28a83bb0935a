"""A repository that stores its refs as a reftable. `make test-git` has a git that knows it."""

import os

import pytest

from review_app.repository import refs
from sessions_app.actions.conversation import export
from sessions_app.actions.git import pushes
from sessions_app.actions.worktrees import applying, creation, removing
from tests.support.committing import name_the_author, oda_commit, push
from tests.support.git import VERSION, commit_all, git

pytestmark = pytest.mark.skipif(VERSION < (2, 45), reason="This git does not know reftable.")


@pytest.fixture
def folder(scratch, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(scratch / "gitconfig"))
    path = scratch / "ws"
    git(scratch, "init", "-q", "-b", "main", "--ref-format=reftable", path)
    (path / "README.md").write_text("# Sample\n")
    commit_all(path)
    name_the_author(path)
    return path


def test_a_turn_gets_its_card_its_branch_its_reviews_and_its_notes(chat, folder, model):
    git(folder, "switch", "-qc", "work")
    (folder / "done.txt").write_text("done\n")
    commit_all(folder)
    git(folder, "branch", "spike")
    (folder / "README.md").write_text("stashed\n")
    git(folder, "stash", "push", "-qm", "Half an idea")
    git(folder, "init", "-q", "--ref-format=reftable", "nested")
    commit_all(folder / "nested")
    spike = git(folder, "rev-parse", "spike")
    in_nested = "git -C nested -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m More"

    step = chat.call("bash", command=f"echo x > draft.txt; git branch -D spike; git stash drop; {in_nested}")

    assert [file.name for file in step.turn.change_set.card_files()] == ["draft.txt", "nested"]
    assert "Git branch: work" in str(model.requests[-1])
    assert export.turn_as_json(step.turn)["checkout"]["branch"] == "work"
    page = chat.page()
    assert f"deleted the branch spike ({spike[:7]})" in page
    assert "Half an idea" in page
    uncommitted, branch = (chat.get("git_review", 1, extent) for extent in ("uncommitted", "branch"))
    assert ("draft.txt" in uncommitted, "done.txt" in uncommitted) == (True, False)
    assert ("draft.txt" in branch, "done.txt" in branch) == (True, True)


def test_a_worktree_is_made_applied_removed_and_brought_back(chat, folder):
    (folder / "carried").write_text("mine\n")
    worktree = creation.create_for(chat.session)
    assert refs.read(worktree.root).branch == worktree.branch
    assert (worktree.base_branch, worktree.base_commit) == ("main", git(folder, "rev-parse", "HEAD").strip())
    (worktree.root / "README.md").write_text("# Shop\n")
    assert applying.apply(chat.version).restored == ["README.md"]

    (worktree.root / "only-here").write_text("precious")
    removing.remove(worktree)
    assert not worktree.root.exists()
    removing.bring_back(worktree)
    assert (worktree.root / "only-here").read_text() == "precious"
    assert git(worktree.root, "branch", "--show-current") == f"{worktree.branch}\n"

    git(worktree.root, "update-ref", "REVERT_HEAD", "HEAD")
    assert "A revert is under way" in chat.refusal("apply", 1)


def test_a_commit_is_made_and_pushed_but_not_during_a_cherry_pick(chat, folder, scratch):
    git(scratch, "init", "-q", "--bare", "--ref-format=reftable", "shop.git")
    git(folder, "remote", "add", "origin", scratch / "shop.git")
    chat.write("new.txt", "new\n")
    git(folder, "update-ref", "CHERRY_PICK_HEAD", "HEAD")
    assert "A cherry-pick is under way" in chat.refusal("commit", message="Add")
    git(folder, "update-ref", "-d", "CHERRY_PICK_HEAD")

    made = oda_commit(chat)
    push(chat)

    assert made["files"] == ["new.txt"]
    assert (
        git(scratch / "shop.git", "rev-parse", "main")
        == git(folder, "rev-parse", "@{upstream}")
        == made["commit"] + "\n"
    )
    assert pushes.status_of(chat.session).unpushed == 0


def test_a_list_of_tables_cannot_name_another_repositorys(folder, scratch):
    git(scratch, "init", "-q", "--ref-format=reftable", "own")
    tables = [os.path.relpath(table, scratch / "own/.git/reftable") for table in folder.glob(".git/reftable/*.ref")]
    (scratch / "own/.git/reftable/tables.list").write_text("".join(f"{table}\n" for table in tables))
    assert refs.read(scratch / "own") == refs.Refs(problem="a table of theirs is missing. Try again.")
