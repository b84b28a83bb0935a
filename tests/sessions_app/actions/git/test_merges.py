"""What follows an apply: a commit in the folder, or a merge that copes with the applied copies."""

import pytest
from django.core.management import CommandError

from sessions_app.actions.worktrees import creation
from tests.support.committing import add_program, boxes, name_the_author, oda, oda_commit, ticked_names
from tests.support.git import commit_all, git, in_shell, state_of
from tests.support.reviewing import commit, numbered, put

pytestmark = pytest.mark.slow


@pytest.fixture
def tree(chat, folder):
    name_the_author(folder)
    commit(folder, dict.fromkeys(["shared", "staged", "gone"], numbered(9)))
    put(folder, {"shared": numbered(9, n1="mine"), "staged": "mine\n"})
    git(folder, "add", "staged")
    root = creation.create_for(chat.session).root
    put(root, {"shared": numbered(9, n1="mine", n9="agent"), "new": "new\n", "gone": None})
    return root


def test_applied_files_are_committed_in_the_folder(chat, folder, tree, make_chat, owner):
    assert "Commit to main" not in chat.get("commit")
    oda("apply", chat.id)
    assert "Commit to main" in chat.get("commit")
    assert ticked_names(chat, folder="") == ["gone", "new", "shared"]
    other = make_chat(owner, folder)
    assert (list(boxes(other)), ticked_names(other)) == (["gone", "new", "shared", "staged"], [])

    assert oda_commit(chat, "Add", "--in-folder")["files"] == ["gone", "new", "shared"]

    assert git(folder, "show", "main:shared") == numbered(9, n9="agent")
    assert git(folder, "status", "--short") == " M shared\nM  staged\n"
    assert "Commit to main" not in chat.get("commit")


@pytest.mark.parametrize("has_moved", [False, True], ids=["fast-forward", "merge commit"])
def test_a_merge_copes_with_applied_copies_and_can_be_undone(chat, folder, tree, has_moved):
    oda("apply", chat.id)
    put(tree, {"new": "newer\n"})
    made = oda_commit(chat)["commit"]
    if has_moved:
        in_shell(folder, "echo later > later; git add later; git commit -qm Later later")
    add_program(folder / ".git/hooks/post-merge", "cat new > .git/after-merge")
    assert "Merge into main" in chat.get("commit")
    assert "not committed" not in chat.get("merge")
    before = state_of(folder), git(folder, "diff"), (folder / "new").read_text()

    merged = oda("merge", chat.id)

    assert merged["commit"] == git(folder, "rev-parse", "main").strip()
    assert git(folder, "rev-parse", "main^2" if has_moved else "main").strip() == made
    assert git(folder, "status", "--short") == " M shared\nM  staged\n"
    assert (folder / "shared").read_text() == numbered(9, n1="mine", n9="agent")
    assert (folder / ".git/after-merge").read_text() == "newer\n"
    assert "Merged into your folder&#x27;s branch" in chat.page()
    assert oda("merge", chat.id)["commit"] is None
    assert oda("apply", chat.id) == {"restored": [], "deleted": [], "skipped": []}

    oda("undo", chat.id)
    assert (state_of(folder), git(folder, "diff"), (folder / "new").read_text()) == before


def test_an_ordinary_account_merges_in_a_granted_repository(make_chat, outsider, folder):
    name_the_author(folder)
    chat = make_chat(outsider, folder)
    put(creation.create_for(chat.session).root, {"new": "new\n"})
    oda_commit(chat)
    commit(folder, {"later": "later\n"})
    assert oda("merge", chat.id)["restored"] == ["new"]
    assert git(folder, "status", "--short") == ""


def test_a_merge_is_not_undone_under_later_commits(chat, folder, tree):
    oda_commit(chat)
    chat.post("merge")
    commit_all(folder)
    with pytest.raises(CommandError, match="git revert"):
        oda("undo", chat.id)
    assert (folder / "new").exists()


def test_a_conflict_or_a_failing_hook_changes_nothing(chat, folder, tree, model):
    oda_commit(chat)
    in_shell(folder, "echo mine > new; git add new; git commit -qm Mine new")
    before = state_of(folder), git(folder, "diff")
    with pytest.raises(CommandError, match="new: both branches changed it"):
        oda("merge", chat.id)
    chat.post("resolve_merge")
    chat.wait()
    assert "conflict with my branch main" in model.last_seen
    assert (state_of(folder), git(folder, "diff")) == before

    in_shell(folder, "git rm -q new; git commit -qm Theirs new")
    add_program(folder / ".git/hooks/pre-merge-commit", "exit 1")
    before = state_of(folder), git(folder, "diff")
    with pytest.raises(CommandError, match=r"pre-merge-commit hook failed.*Nothing changed"):
        oda("merge", chat.id)
    assert (state_of(folder), git(folder, "diff")) == before
    assert not (folder / ".git/MERGE_HEAD").exists()
    assert "The merge failed" in chat.page()


def test_the_branch_takes_the_chats_title_once_and_can_be_renamed(chat, folder, tree):
    git(folder, "branch", "oda/fix-the-basket")
    chat.post("rename", title="Fix the basket")
    assert git(tree, "branch", "--show-current") == "oda/fix-the-basket-2\n"
    chat.post("rename", title="Something else")
    assert chat.session.worktree.branch == "oda/fix-the-basket-2"

    assert "There is a branch main already" in chat.refusal("rename_branch", branch="main")
    assert "does not allow" in chat.refusal("rename_branch", branch="--force")
    turn = chat.call("bash", command="git commit -qam Mine").turn
    chat.post("rename_branch", branch="feature/basket")
    assert git(tree, "branch", "--show-current") == "feature/basket\n"
    assert any("Move feature/basket back" in item.words for item in chat.restore_preview(turn).values())
