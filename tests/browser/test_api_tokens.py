from django.urls import reverse
from playwright.sync_api import expect

from sessions_app.actions.setup import api_tokens
from tests.browser.panel import button


def test_a_token_is_made_copied_and_removed_and_the_browser_keeps_none_of_it(page, server, owner):
    page.goto(server.url + reverse("settings"))
    button(page, "Make a token").click()
    expect(page.get_by_role("textbox", name="Name")).to_be_focused()
    page.keyboard.type("Nightly CI")
    page.keyboard.press("Enter")
    expect(button(page, "Copy")).to_be_focused()
    page.keyboard.press("Enter")
    expect(button(page, "Copied")).to_be_visible()
    secret = page.evaluate("navigator.clipboard.readText()")
    assert api_tokens.find(secret).name == "Nightly CI"
    button(page, "Done").click()
    expect(page.locator("dialog:has([data-copy-text])")).to_have_count(0)
    assert secret not in page.content() + page.evaluate("JSON.stringify([localStorage, sessionStorage])")

    button(page, "Remove the token Nightly CI").click()
    expect(button(page, "Make a token")).to_be_focused()
    assert not owner.api_tokens.exists()
