from playwright.sync_api import expect

from tests.support.waiting import eventually

STORED = "JSON.stringify([{...localStorage}, {...sessionStorage}])"


def test_signing_out_leaves_nothing_typed_in_any_tab(page, new_page, server):
    page.locator("#prompt").fill("a private draft")
    page.evaluate("sessionStorage.setItem('oda.typed.edit', 'a private edit')")
    assert page.evaluate(STORED).count("private") == 2
    other = new_page()
    other.goto(f"{server.url}/settings/")
    other.get_by_role("button", name="Sign out").click()
    for tab in (other, page):
        expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
        eventually(lambda tab=tab: "private" not in tab.evaluate(STORED))
