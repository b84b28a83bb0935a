import base64
import re

from playwright.sync_api import expect

from tests.browser.holding import HeldRequests
from tests.browser.using import box, second_half_of_a_double_click, send, type_and_send
from tests.support.pictures import picture
from tests.support.waiting import eventually

GIVE_FILE = """(element, [kind, name, data]) => {
    const files = new DataTransfer();
    files.items.add(new File([Uint8Array.from(atob(data), (letter) => letter.charCodeAt(0))], name));
    const init = { bubbles: true, cancelable: true, clipboardData: files, dataTransfer: files };
    element.dispatchEvent(new (kind === "paste" ? ClipboardEvent : DragEvent)(kind, init));
}"""


def test_a_draft_survives_reloads_and_switches(page):
    send(page, "First chat")
    box(page).fill("Half a thought")
    page.reload()
    expect(box(page)).to_have_value("Half a thought")
    page.get_by_role("button", name="New chat", exact=True).click()
    expect(box(page)).to_have_value("")
    page.go_back()
    expect(box(page)).to_have_value("Half a thought")


def test_a_refused_message_stays_in_the_box(page, folder):
    folder.rename(folder.with_name("moved"))
    box(page).fill("Keep me")
    box(page).press("Enter")
    expect(page.locator("#composer").get_by_role("alert")).to_contain_text(str(folder))
    expect(box(page)).to_have_value("Keep me")


def test_enter_does_not_send_while_composing_or_with_shift(page, chat):
    box(page).fill("にほん")
    box(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box(page).press("Shift+Enter")
    page.keyboard.type("go")
    box(page).press("Enter")
    expect(page.locator(".bubble")).to_have_text("にほん\ngo")
    assert chat.wait().number == 1


def test_send_pressed_twice_and_in_two_tabs_runs_one_turn(page, chat, new_page):
    second = new_page()
    second.goto(page.url)
    box(page).fill("Only once")
    expect(box(second)).to_have_value("Only once")
    sends = [HeldRequests(tab, "**/send/") for tab in (page, second)]
    for tab in (page, second):
        box(tab).press("Enter")
        box(tab).press("Enter")
    for held in sends:
        held.wait()
    for held in sends:
        held.release()
    for tab in (page, second):
        expect(tab.locator(".answer")).to_have_text("Done.")
        expect(box(tab)).to_have_value("")
    assert chat.session.queue.count() == 1


def test_messages_queue_steer_and_can_be_changed_while_a_turn_runs(page, model):
    gate = model.will_hang()
    type_and_send(page, "First")
    expect(page.get_by_role("button", name="Stop", exact=True)).to_be_visible()
    gate.wait()
    type_and_send(page, "Second")
    type_and_send(page, "Never mind")
    type_and_send(page, "Use tabs", "Control+Enter")
    box(page).fill("By button")
    page.get_by_role("button", name="Steer", exact=True).click()
    page.locator(".queued", has_text="Never mind").get_by_label("Remove queued message").click()
    page.locator(".queued", has_text="Second").get_by_label("Edit queued message").click()
    page.keyboard.type(", edited")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".queued [data-text]")).to_have_text(["Use tabs", "By button", "Second, edited"])
    gate.open()
    expect(page.locator(".bubble")).to_have_text(["First", "Use tabs", "By button", "Second, edited"])


def test_a_quick_save_does_not_overtake_the_start_of_its_edit(page, model):
    gate = model.will_hang()
    for text in ("First", "Second"):
        type_and_send(page, text)
    begin = HeldRequests(page, "**/edit/begin/")
    page.get_by_label("Edit queued message").click()
    page.keyboard.type(", edited")
    page.keyboard.press("Control+Enter")
    type_and_send(page, "Third")
    expect(page.locator(".queued")).to_have_count(2)
    with page.expect_response("**/edit/begin/"):
        begin.release()
    gate.open()
    expect(page.locator(".bubble")).to_have_text(["First", "Second, edited", "Third"])


def test_a_queued_message_waits_for_its_edit_which_is_never_lost(page, model, chat):
    gate = model.will_hang()
    for text in ("First", "Second", "Third"):
        type_and_send(page, text)
    for text in ("Second", "Third"):
        page.locator(".queued", has_text=text).get_by_label("Edit queued message").click()
        page.keyboard.type(" thoughts")
    eventually(lambda: chat.session.queue.filter(being_edited=True).count() == 2)
    gate.open()
    chat.wait()
    page.reload()
    page.get_by_role("button", name="Save").first.click()
    expect(page.locator(".bubble")).to_have_text(["First", "Second thoughts"])
    expect(box(page)).to_have_value("")
    chat.post("remove_queued", chat.session.queue.get(waiting=True).pk)
    expect(box(page)).to_have_value("Third thoughts")


def test_files_are_picked_pasted_and_dropped(page, model):
    page.locator("#files").set_input_files({"name": "picked.png", "mimeType": "image/png", "buffer": picture()})
    box(page).evaluate(GIVE_FILE, ["paste", "pasted.png", base64.b64encode(picture()).decode()])
    box(page).evaluate(GIVE_FILE, ["drop", "dropped.txt", base64.b64encode(b"dropped words").decode()])
    page.get_by_role("button", name="Remove pasted.png").click()
    send(page, "See these")
    expect(page.get_by_role("img", name="picked.png")).to_be_visible()
    expect(page.locator("#attached .chip")).to_have_count(0)
    assert model.last_seen.count("data:image/png") == 1
    assert "dropped words" in model.last_seen


def test_at_completes_a_files_name(page, folder):
    (folder / "price list.csv").touch()
    box(page).press_sequentially("Open @pri")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(["price list.csv"])
    box(page).press("Enter")
    expect(box(page)).to_have_value('Open @"price list.csv" ')


def test_slash_sets_the_mode_and_compacts(page, model):
    send(page, "Hello")
    type_and_send(page, "/read")
    expect(page.get_by_label("Access mode: Read Only")).to_be_visible()
    type_and_send(page, "/compact")
    expect(page.get_by_text("was summarised for the model")).to_be_visible()
    expect(page.locator("#usage")).to_contain_text("cache hits")
    expect(page.get_by_role("button", name="Retry")).to_be_visible()


def test_a_slash_command_does_only_what_its_name_begins_with(page, model, chat, folder):
    (folder / ".claude/commands").mkdir(parents=True)
    (folder / ".claude/commands/greet.md").write_text("Say hello to $ARGUMENTS")
    box(page).fill("/a")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text([re.compile("^/auto-review")])
    type_and_send(page, "/f")
    expect(page.get_by_role("dialog", name="Give this chat Full access?")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert chat.session.mode == "workspace-write"
    type_and_send(page, "/full-access ")
    page.get_by_role("button", name="Give Full access").click()
    expect(page.get_by_label("Access mode: Full access")).to_be_visible()
    box(page).fill("/read-only and look around")
    box(page).press("Enter")
    expect(page.locator("#composer").get_by_role("alert")).to_contain_text("takes no other words")
    box(page).fill("/gr")
    box(page).press("Enter")
    expect(box(page)).to_have_value("/greet ")
    send(page, "/greet Ada")
    expect(page.locator(".bubble")).to_have_text("/greet Ada")
    assert "Say hello to Ada" in model.last_seen
    send(page, "!echo $((6 * 7))")
    expect(page.locator(".step-body")).to_contain_text("42")


def test_a_double_click_on_send_does_not_stop_its_turn(page, chat, model):
    gate = model.will_hang()
    box(page).fill("Go")
    page.get_by_role("button", name="Send").click()
    second_half_of_a_double_click(page, page.get_by_role("button", name="Stop", exact=True))
    type_and_send(page, "Afterwards")
    gate.open()
    expect(page.locator('.turn[data-state="completed"]')).to_have_count(2)
