from playwright.sync_api import expect

from tests.browser.panel import expect_accessible


def test_a_task_is_set_up_run_and_applied_from_the_inbox(page, model, folder):
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})
    expect(page.get_by_role("link", name="Inbox")).to_have_count(0)
    page.get_by_role("link", name="Settings").click()
    page.get_by_role("link", name="Open tasks").click()
    page.get_by_role("link", name="New task").click()
    page.get_by_label("Prompt").fill("Update the dependencies")
    page.get_by_label("Repeat").select_option("By a cron line")
    page.get_by_role("textbox", name="Cron line").fill("0 9 1 13 *")
    expect(page.locator(".times")).to_contain_text("has a bad month")
    page.get_by_role("textbox", name="Cron line").fill("0 9 29 2 *")
    expect(page.locator(".times")).to_contain_text("(Asia/Tokyo)")
    expect(page.locator(".next-time")).to_contain_text(["09:00"] * 3)
    expect_accessible(page)
    page.get_by_role("button", name="Save task").click()

    page.get_by_role("button", name="Pause").click()
    page.get_by_role("button", name="Resume").click()
    expect(page.get_by_role("button", name="Pause")).to_be_focused()
    model.will_call("write", file_path="lock.txt", content="2\n")
    page.get_by_role("button", name="Run now").click()
    page.get_by_role("link", name="Inbox 1").click(timeout=90_000)
    expect(page.locator("#inbox")).to_contain_text("Edited 1 file")
    expect_accessible(page)
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("dialog").get_by_role("button", name="Apply").click()
    expect(page.locator("#inbox-row")).to_have_text("Inbox")
    assert (folder / "lock.txt").read_text() == "2\n"
