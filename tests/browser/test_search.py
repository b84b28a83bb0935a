from playwright.sync_api import expect

from tests.browser.panel import expect_accessible
from tests.sessions_app.history.records import add, chat_with


def test_hits_are_filtered_and_lengthened_and_a_files_preview_leads_to_its_turn(page, chat, make_chat, owner, folder):
    earlier = make_chat(owner, folder)
    earlier.write("invoice.py", "total = 1\n", prompt="Start the totals")
    for _ in range(25):
        add(chat_with(owner, path="/elsewhere", title="Older work"), "the **rounding bug** in invoices", type="answer")
    hits = page.locator("#hits a")

    page.keyboard.press("Control+k")
    page.get_by_role("searchbox").fill("invoice")
    expect(hits).to_have_count(20)
    expect_accessible(page)
    page.get_by_role("button", name="Show more").press("Enter")
    expect(hits).to_have_count(26)
    expect(hits.nth(20)).to_be_focused()
    page.get_by_label("In workspace").select_option(label=folder.name)
    expect(hits).to_contain_text(["Changed invoice.py"])
    page.get_by_label("Last used").select_option(label="Over a month ago")
    expect(page.locator("#hits")).to_contain_text("widen the filters")
    page.get_by_label("Last used").select_option(label="Any time")
    expect(hits).to_have_count(1)
    hits.click()
    expect(page.locator(".bubble")).to_have_text("Start the totals")

    earlier.write("invoice.py", "total = 2\n", prompt="Correct the totals")
    page.get_by_role("link", name="invoice.py").first.click()
    page.get_by_text("Changed in 2 turns").click()
    page.get_by_role("link", name="Correct the totals").last.click()
    expect(page.locator(".bubble", has_text="Correct the totals")).to_be_in_viewport()
