from playwright.sync_api import expect

from tests.browser.holding import HeldRequests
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


def test_a_tab_that_was_still_loading_forgets_too(page, new_page, server):
    page.evaluate("sessionStorage.setItem('oda.typed.edit', 'a private edit')")
    script = HeldRequests(page, "**/js/socket.*")
    page.reload(wait_until="commit")
    script.wait()
    other = new_page()
    other.goto(f"{server.url}/settings/")
    other.get_by_role("button", name="Sign out").click()
    other.wait_for_url("**/sign-in/?signed-out")
    script.release()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    eventually(lambda: "private" not in page.evaluate(STORED))


def test_a_slow_sign_out_is_not_cut_short_by_the_end_of_its_socket(page, server):
    page.locator("#prompt").fill("a private draft")
    with page.expect_websocket() as socket:
        page.goto(f"{server.url}/settings/")
    page.wait_for_selector("[data-live]")
    sign_out = HeldRequests(page, "**/sign-out/")
    page.get_by_role("button", name="Sign out").click(no_wait_after=True)
    sign_out.wait()
    with socket.value.expect_event("close"):
        answer = sign_out.routes[0].fetch(max_redirects=0)
    page.wait_for_timeout(200)  # Time for the reload that must not come.
    sign_out.routes[0].fulfill(response=answer)
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    eventually(lambda: "private" not in page.evaluate(STORED))
