from playwright.sync_api import expect

from tests.browser.panel import open_review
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
    dialog.get_by_role("button", name="Push").click()
    expect(dialog.get_by_text("Pushed main to origin.")).to_be_visible()
    assert git(scratch / "shop.git", "show", "main:README.md") == "# Shop\n"
