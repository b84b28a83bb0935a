import json

from playwright.sync_api import expect

from sessions_app.models import Workspace
from tests.browser.holding import HeldRequests
from tests.browser.panel import button, expect_accessible, open_review
from tests.browser.using import send
from tests.support.reviewing import commit, numbered, put, turn_changing


def test_one_click_runs_the_check_and_an_edit_elsewhere_outdates_it(page, chat, model, folder):
    Workspace.objects.update(check_command="cat a.txt")
    turn_changing(chat, model, folder, {"a.txt": "checked words\n"})
    review = open_review(page, "a.txt")
    button(review, "Run check").click()
    expect(review).to_contain_text("Check passed on these files")
    expect(page.locator("body")).not_to_be_focused()
    review.get_by_role("link", name="Show output").click()
    expect(page.locator(".step-card")).to_contain_text("checked words")
    expect_accessible(page)
    put(folder, {"README.md": "mine\n"})
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(review).to_contain_text("Check passed, but files have changed since")


def test_a_second_opinions_findings_are_sent_or_dismissed_among_the_lines(page, chat, model, folder):
    commit(folder, {"a.txt": numbered(300)})
    turn_changing(chat, model, folder, {"a.txt": numbered(300, n5="five", n250="later")})
    findings = [{"path": "a.txt", "line": line, "text": f"Fault at {line}"} for line in (5, 250)]
    model.will_say(gate := model.gate(), json.dumps({"findings": findings}))
    review = open_review(page, "a.txt")
    button(review, "Second opinion").click()
    expect(review).to_contain_text("reviewing…")
    gate.open()
    expect(review.locator(".finding")).to_have_count(2)
    expect_accessible(page)
    button(review, "a.txt:250").click()
    expect(review.locator(".finding").last).to_be_focused()
    # The dismissal comes while the page still waits for what followed the first answer.
    held = HeldRequests(page, "**/opinion/")
    button(review.locator(".finding").last, "Send with my next message").click()
    held.wait()
    outdated = held.routes[0].fetch()
    expect(page.locator("#comment-chips")).to_contain_text("a.txt:250")
    page.evaluate("document.addEventListener('chat:changed', () => window.hasHeard = true)")
    button(review, "Dismiss").first.click()
    page.wait_for_function("() => window.hasHeard")
    held.routes[0].fulfill(response=outdated)
    page.unroute(held.pattern)
    expect(review.locator(".finding, [data-finding]")).to_have_count(0)
    expect(page.locator("body")).not_to_be_focused()
    send(page, "Fix it")
    assert "Fault at 250" in model.last_seen
    assert "Fault at 5" not in model.last_seen
