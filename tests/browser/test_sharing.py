import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import expect

from tests.browser.faults import Faults
from tests.browser.panel import button, expect_accessible, open_review, pane
from tests.support.reviewing import commit, numbered, turn_editing


@pytest.fixture
def colleagues_page(browser, server, outsider):
    """In a browser of their own."""
    client = Client()
    client.force_login(outsider, "django.contrib.auth.backends.ModelBackend")
    cookie = client.cookies[settings.SESSION_COOKIE_NAME]
    context = browser.new_context(viewport={"width": 1440, "height": 900}, reduced_motion="reduce")
    faults = Faults(context)
    context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": server.url}])
    yield context.new_page()
    context.close()
    faults.assert_none()


def test_a_colleague_reviews_a_chat_until_it_is_taken_back(colleagues_page, page, chat, model, folder, server):
    commit(folder, {"a.txt": numbered(9)})
    turn_editing(chat, model, "a.txt", ("line 5", "five"))
    button(page, "Share").click()
    page.get_by_label("Colleague's user name").fill("outsider")
    button(page, "Ask for review").click()
    expect(page.get_by_role("dialog")).to_contain_text("Review requested")
    expect_accessible(page)
    button(page, "Done").click()

    theirs = colleagues_page
    theirs.goto(server.url)
    expect(theirs.get_by_role("link", name="Shared with you")).to_be_visible()
    theirs.get_by_role("link", name="Inbox").click()
    theirs.get_by_role("link", name="Edit a.txt").click()
    expect(theirs.get_by_text("owner has asked for your review.")).to_be_visible()
    review = open_review(theirs, "a.txt")
    review.get_by_role("link", name="Why this line").click()
    expect(theirs.locator(".step-card")).to_contain_text("five")
    review.locator('.num[data-new="5"]').click()
    theirs.keyboard.type("Capitals, please")
    theirs.keyboard.press("Control+Enter")
    review.get_by_role("textbox", name="Reply").fill("Half typed")

    page.get_by_role("link", name="Comments: 1 open").click()
    pane(page).get_by_role("textbox", name="Reply").fill("Agreed")
    button(pane(page), "Reply").click()
    expect(review.locator(".remark .comment-text")).to_have_text(["Capitals, please", "Agreed"])
    expect(review.get_by_role("textbox", name="Reply")).to_have_value("Half typed")
    expect(pane(page).locator(".remark")).to_have_count(2)
    expect(pane(page).get_by_role("textbox", name="Reply")).to_have_value("")
    button(pane(page), "Send with my next message").click()
    expect(page.locator("#comment-chips")).to_contain_text("a.txt:5")
    turn_editing(chat, model, "a.txt", ("five", "FIVE"))
    expect(theirs.locator(".sent-comment")).to_contain_text("outsider: Capitals, please")
    expect(review.locator(".later-change")).to_contain_text("Turn 2 changed this line")
    expect_accessible(theirs)

    button(review, "Resolve").click()
    expect(button(pane(page), "Reopen")).to_be_visible()
    button(theirs, "Approve or ask for changes").click()
    button(theirs, "Approve").click()
    expect(page.locator("#verdicts")).to_contain_text("outsider approved")

    button(page, "Shared").click()
    button(page, "Stop sharing with outsider").click()
    expect(theirs.get_by_text("That chat is no longer shared with you.")).to_be_visible()
    expect(theirs.locator("#chat")).to_have_count(0)
