from playwright.sync_api import expect

from tests.browser.panel import expect_accessible, expect_file, pane, pick_in_menu
from tests.support.git import git
from tests.support.reviewing import commit, numbered, put, turn_changing


def test_a_chat_without_a_card_reviews_uncommitted_changes_and_its_branch(page, chat, model, folder):
    commit(folder, {"a.txt": numbered(30)})
    git(folder, "branch", "-M", "main")
    git(folder, "switch", "-qc", "work")
    commit(folder, {"done.txt": "done\n"})
    put(folder, {"a.txt": numbered(30, n5="five"), "b.txt": "new\n"})
    page.get_by_role("link", name="Uncommitted changes").click()
    expect_file(page, "a.txt")
    review = pane(page)
    for key in "vjc":
        page.keyboard.press(key)
    page.keyboard.type("Why five?")
    page.keyboard.press("Control+Enter")
    expect(review.locator(".comment-text")).to_have_text("Why five?")
    expect(review.get_by_role("button", name="Revert")).to_have_count(0)
    expect(review.locator(".current .origin")).to_have_text("")
    expect_accessible(page)

    review.get_by_label("Turns to review").select_option(label="This branch against its base")
    expect(review.locator("[data-progress]")).to_have_text("1 of 3 viewed")
    put(folder, {"c.txt": "by hand\n"})
    pick_in_menu(review, "Refresh")
    expect(review.locator("[data-progress]")).to_have_text("1 of 4 viewed")
    turn_changing(chat, model, folder, {"e.txt": "in a turn\n"})
    expect(review.locator("[data-progress]")).to_have_text("1 of 5 viewed")
    review.get_by_label("Turns to review").select_option(label="Last turn")
    expect_file(page, "e.txt")
    expect(page.get_by_role("tab")).to_have_count(1)
