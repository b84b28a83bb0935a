import pytest
from bs4 import BeautifulSoup

from review_app.state import path_key
from sessions_app.models import Session, Worktree
from tests.support.git import git
from tests.support.reviewing import commit, numbered, put


def review(chat, extent="uncommitted"):
    return BeautifulSoup(chat.get("git_review", 1, extent), "html.parser")


def listed(page):
    return [" ".join(option.text.split()) for option in page.select("[data-file] option")]


def test_uncommitted_changes_take_comments_but_offer_no_revert(chat, folder):
    commit(folder, {"a.txt": "one\n"})
    put(folder, {"a.txt": "<b>two</b>\n", "new/b.txt": "b\n"})
    assert chat.url("git_review", 1, "uncommitted") in chat.page()
    page = review(chat)
    assert listed(page) == ["a.txt +1 -1", "new/b.txt +1 -0"]
    assert page.select_one("ins").text == "<b>two</b>"
    assert "data-revert" not in str(page)
    assert "b.txt" in chat.get("review_tree", 1, "uncommitted", filter="new")

    route = [1, "uncommitted", path_key(folder / "a.txt")]
    seen = page.select_one(".review-file")["data-fingerprint"]
    comment = {"side": "old", "first_line": 1, "last_line": 1, "text": "Keep this", "fingerprint": seen}
    chat.post("add_comment", *route, **comment)
    assert "Keep this" in chat.get("review_notes", *route)
    put(folder, {"a.txt": "three\n"})
    assert "has changed since it was opened" in chat.refusal("add_comment", *route, **comment)
    put(folder, {"a.txt": "one\n"})
    assert "no longer among these changes" in chat.refusal("add_comment", *route, **comment)


def test_patch_of_a_branch_rebuilds_it_from_its_base(chat, folder):
    git(folder, "branch", "-M", "main")
    git(folder, "switch", "-qc", "work")
    commit(folder, {"done.bin": b"\0\1", "README.md": None})
    put(folder, {"draft.txt": "draft\n"})
    assert "Compared with main at" in review(chat, "branch").text
    patch = chat.client.get(chat.url("patch", 1, "branch")).content
    commit(folder, {})
    git(folder, "switch", "-q", "main")
    git(folder, "apply", "--index", stdin=patch)
    assert git(folder, "write-tree") == git(folder, "rev-parse", "work^{tree}")


def test_a_worktree_is_compared_with_the_base_that_it_was_made_from(chat, folder, scratch, owner):
    git(folder, "switch", "-qc", "release")
    commit(folder, {"of-release.txt": "1\n"})
    root = scratch / "tree"
    git(folder, "worktree", "add", "-qb", "oda/work", root)
    start = git(folder, "rev-parse", "HEAD").strip()
    tree = Worktree.objects.create(owner=owner, root=root, branch="oda/work", base_branch="release", base_commit=start)
    Session.objects.filter(pk=chat.id).update(worktree=tree)
    commit(root, {"mine.txt": "1\n"})
    put(folder, {"of-the-folder.txt": "1\n"})
    assert listed(review(chat, "branch")) == ["mine.txt +1 -0"]
    assert review(chat).select_one(".nothing").text.strip().startswith("No file differs from commit")
    git(folder, "branch", "-m", "renamed")
    assert listed(review(chat, "branch")) == ["mine.txt +1 -0"]


@pytest.mark.parametrize("extent", ["uncommitted", "branch"])
def test_a_folder_without_commits_says_so_and_keeps_the_selector(chat, folder, scratch, extent):
    (folder / ".git").rename(scratch / "gone")
    assert "not in a git repository" in review(chat, extent).text
    git(folder, "init", "-q")
    page = review(chat, extent)
    assert {"uncommitted": "README.md", "branch": "no commit yet"}[extent] in page.text
    assert page.select_one("[data-range] [selected]")["value"] == extent
    assert chat.client.get(chat.url("git_review", 1, "other")).status_code == 404


def test_a_rename_is_one_row_whose_file_opens_and_whose_patch_applies(chat, folder, scratch):
    commit(folder, {"old.txt": numbered(9), "gone": "gone\n"})
    git(scratch, "clone", "-q", folder, "copy")
    put(folder, {"old.txt": None, "gone": None, "new.txt": numbered(9, n9="changed")})

    assert listed(review(chat)) == ["gone +0 -1", "new.txt +1 -1"]
    assert "Renamed from old.txt" in chat.get("review_file", 1, "uncommitted", path_key(folder / "new.txt"))
    git(scratch / "copy", "apply", stdin=chat.client.get(chat.url("patch", 1, "uncommitted")).content)
    assert git(scratch / "copy", "status", "--short") == git(folder, "status", "--short")


def test_a_clean_filter_runs_where_it_can_write_nothing(chat, folder, scratch):
    git(folder, "config", "filter.strip.clean", f"touch {scratch}/ran {folder}/ran 2> /dev/null; grep -v output")
    commit(folder, {".gitattributes": "*.nb filter=strip\n", ".gitignore": "ran\n", "a.nb": "one\n", "b.nb": "one\n"})
    put(scratch, {"ran": None, "ws/ran": None, "ws/a.nb": "one\noutput\n", "ws/b.nb": "two\noutput\n"})

    assert listed(review(chat)) == ["b.nb +1 -1"]
    assert not list(scratch.rglob("ran"))


def test_ignore_rules_ignore_case_where_git_does(chat, folder):
    git(folder, "config", "core.ignoreCase", "true")
    commit(folder, {".gitignore": "*.log\n"})
    turn = chat.call("bash", command="touch NOISE.LOG new").turn
    assert [file.name for file in turn.change_set.card_files()] == ["new"]
    assert listed(review(chat)) == ["new +0 -0"]
