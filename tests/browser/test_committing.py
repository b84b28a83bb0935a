import pytest
from playwright.sync_api import expect

from sessions_app.actions.git import runs
from tests.browser.panel import expect_accessible, open_review
from tests.support.committing import add_program, name_the_author
from tests.support.git import git


def test_a_change_goes_from_the_review_to_the_remote(chat, page, folder, scratch, model):
    name_the_author(folder)
    git(scratch, "init", "-q", "--bare", "shop.git")
    git(folder, "remote", "add", "origin", scratch / "shop.git")
    add_program(folder / ".git/hooks/commit-msg", 'grep -q docs: "$1" || { echo "Start with a type"; exit 1; }')
    (folder / "README.md").write_text("# Sample\nmine\n")
    chat.write("README.md", "# Shop\nmine\n")
    model.will_say("Name the shop")
    page.reload()
    open_review(page, "README.md")
    page.get_by_role("button", name="Commit").click()
    dialog = page.get_by_role("dialog")
    message = dialog.get_by_label("Commit message")
    expect(message).to_have_value("Name the shop")
    dialog.get_by_text("View the change").click()
    expect(dialog.get_by_text("+# Shop")).to_be_visible()
    dialog.get_by_role("button", name="Commit").click()
    expect(dialog.get_by_text("Start with a type")).to_be_visible()
    message.fill("docs: name the shop")
    dialog.get_by_role("button", name="Commit").click()
    expect(dialog.get_by_role("heading", name="Committed to main")).to_be_visible()
    dialog.get_by_role("button", name="Push").click()
    expect(dialog.get_by_text("Pushed main to origin.")).to_be_visible()
    expect(dialog.get_by_role("button", name="Close")).to_be_focused()
    assert git(scratch / "shop.git", "show", "main:README.md") == "# Shop\n"


@pytest.mark.slow
def test_a_slow_hook_is_followed_and_stopped_and_the_commit_is_then_merged(chat, page, folder, monkeypatch):
    monkeypatch.setattr(runs, "WAIT_SECONDS", 0)
    name_the_author(folder)
    hook = f"echo Checking; until [ -e {folder}/.git/go ]; do sleep 0.05; done"
    add_program(folder / ".git/hooks/pre-commit", hook)
    chat.will_write("README.md", "# Shop\n")
    chat.send("Name the shop", worktree="")
    chat.post("apply", 1)
    page.reload()
    open_review(page, "README.md")
    page.get_by_role("button", name="Commit", exact=True).click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("button", name="Commit to main")).to_be_visible()
    dialog.get_by_label("Commit message").fill("Name the shop")
    dialog.get_by_role("button", name="Commit", exact=True).click()
    expect(dialog.get_by_label("Output")).to_have_text("Checking")
    expect(dialog.get_by_label("Output")).to_be_in_viewport()
    expect_accessible(page)
    dialog.get_by_role("button", name="Stop").click()
    expect(dialog.get_by_text("The commit was stopped.")).to_be_visible()
    expect(dialog.get_by_label("Commit message")).to_have_value("Name the shop")

    (folder / ".git/go").touch()
    dialog.get_by_role("button", name="Commit", exact=True).click()
    dialog.get_by_role("button", name="Merge into main").click()
    dialog.get_by_role("button", name="Merge", exact=True).click()
    expect(dialog.get_by_role("heading", name="Merged into main")).to_be_visible()
    assert git(folder, "log", "-1", "--format=%s") + git(folder, "status", "--short") == "Name the shop\n"
