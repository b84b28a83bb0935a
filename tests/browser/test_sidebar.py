import re

from playwright.sync_api import expect

from tests.browser.holding import HeldRequests
from tests.browser.using import box, send, type_and_send
from tests.support.records import answered

RECORD_NOTIFICATIONS = """
window.notified = [];
window.Notification = class {
    static permission = "granted";
    static requestPermission = async () => "granted";
    constructor(title, { body }) { notified.push(`${title}: ${body}`); }
};
"""


def from_menu(page, action):
    page.get_by_role("button", name="Chat menu").click()
    page.get_by_role("dialog").get_by_text(action, exact=True).click()


def test_a_chat_is_renamed_pinned_exported_archived_and_deleted(page, make_chat, owner, folder):
    send(page, "Mine")
    make_chat(owner, folder).send("Newer")
    names = page.locator(".chat-row .grow")
    expect(names).to_have_text(["Newer", "Mine"])
    page.get_by_role("button", name="Chat menu").click()
    page.get_by_label("Chat name").fill("Renamed")
    page.keyboard.press("Enter")
    expect(page).to_have_title("Renamed · Oda")
    from_menu(page, "Pin")
    expect(names).to_have_text(["Renamed", "Newer"])
    with page.expect_download() as download:
        from_menu(page, "Export")
    assert download.value.path().read_text().startswith("# Renamed")
    page.get_by_role("button", name="Archive").click()
    expect(names).to_have_text(["Newer"])
    from_menu(page, "Delete")
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Newer")
    page.get_by_role("link", name="All chats").click()
    page.locator("#all-chats").get_by_role("button", name="Menu of Newer").click()
    page.get_by_role("button", name="Archive").click()
    expect(page.locator("#all-chats")).to_contain_text("No chats yet")


def test_search_opens_the_right_version_at_the_match(page, chat):
    first = chat.send("Start")
    chat.send("请先核对发票金额")
    for _ in range(15):
        answered(chat.session)
    chat.edit(first, "Another start")
    expect(page.locator(".bubble")).to_have_text(["Another start"])
    page.keyboard.press("Control+k")
    page.get_by_role("searchbox").fill("发票")
    expect(page.locator("#hits mark")).to_have_text("发票")
    page.keyboard.press("Enter")
    expect(page.locator(".bubble", has_text="发票")).to_be_in_viewport()
    expect(page.get_by_text("You are looking at version 1")).to_be_attached()


def test_a_workspace_is_added_by_browsing(page, scratch):
    (scratch / "projects" / "café").mkdir(parents=True)
    page.get_by_role("button", name="Add workspace").click()
    page.get_by_label("Folder", exact=True).fill(str(scratch / "nowhere"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("cannot be opened")
    page.get_by_label("Folder", exact=True).fill(str(scratch / "projects"))
    page.keyboard.press("Enter")
    page.get_by_role("button", name="café").click()
    expect(page.get_by_label("Folder", exact=True)).to_have_value(re.compile("café$"))
    page.get_by_role("button", name="Use this folder").click()
    expect(page.get_by_text("What shall we do in café?")).to_be_visible()
    expect(box(page)).to_be_focused()


def test_the_dialog_for_a_workspace_is_whole_when_it_opens(page):
    HeldRequests(page, "**/browse/*")
    page.get_by_role("button", name="Add workspace").click()
    expect(page.get_by_label("Folder", exact=True)).to_be_focused()


def test_the_sidebar_and_a_notification_say_that_another_chats_turn_ended(page, model):
    page.add_init_script(RECORD_NOTIFICATIONS)
    page.reload()
    gate = model.will_hang()
    type_and_send(page, "Slow work")
    expect(page.locator(".chat-row .spinner")).to_be_visible()
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Notify me").check()
    gate.open()
    expect(page.locator(".chat-row")).to_contain_text("Ended")
    assert page.evaluate("notified") == ["Turn ended: Slow work"]


def test_the_title_says_that_a_turn_ended_while_the_person_was_away(page, model):
    gate = model.will_hang()
    type_and_send(page, "Slow work")
    expect(page.locator(".chat-row .spinner")).to_be_visible()
    page.evaluate("document.hasFocus = () => false")
    gate.open()
    expect(page).to_have_title("Turn ended · Slow work · Oda")


def test_on_a_phone_the_sidebar_is_a_sheet(page):
    send(page, "Mine")
    page.set_viewport_size({"width": 390, "height": 844})
    expect(page.locator("#sidebar")).to_be_hidden()
    page.get_by_role("button", name="Show the list of chats").click()
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_role("heading", name="Settings")).to_be_in_viewport()
    expect(page.locator("#sidebar")).to_be_hidden()
