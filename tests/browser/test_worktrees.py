from playwright.sync_api import expect

from tests.browser.panel import button, expect_accessible
from tests.browser.using import send


def test_a_chat_starts_in_a_worktree_and_its_change_is_applied_and_undone(page, chat, folder):
    chat.will_write("README.md", "# Shop\n")
    page.get_by_label("In a worktree").check()
    page.get_by_label("The worktree starts").select_option(label="from main")
    send(page, "Rename the sample")
    expect(page.locator("#head")).to_contain_text("oda/rename-the-sample-")
    expect(page.locator("#chats .worktree-summary")).to_contain_text("+1")
    expect(page.get_by_label("In a worktree")).to_be_hidden()
    assert (folder / "README.md").read_text() == "# Sample\n"

    button(page, "Apply to my folder").click()
    page.get_by_text("View the change").click()
    expect(page.get_by_role("dialog").locator(".diff")).to_contain_text("# Shop")
    expect_accessible(page)
    button(page, "Apply 1 file").click()
    expect(page.get_by_text("Applied to your folder")).to_be_visible()
    expect(page.locator("body")).not_to_be_focused()
    assert (folder / "README.md").read_text() == "# Shop\n"

    button(page, "Undo apply").click()
    expect(page.get_by_text("Apply undone")).to_be_visible()
    assert (folder / "README.md").read_text() == "# Sample\n"
