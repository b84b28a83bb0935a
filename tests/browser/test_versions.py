import pytest
from playwright.sync_api import expect

from tests.browser.holding import HeldRequests
from tests.browser.using import box, message_action, send, type_and_send
from tests.support.pictures import picture


def bubbles(page):
    return page.locator(".bubble")


def test_edit_cuts_a_version_and_the_switcher_map_and_back_reach_the_others(page):
    for text in ("One", "Two"):
        send(page, text)
    message_action(page, "Two", "Edit")
    page.keyboard.press("Escape")
    expect(page.get_by_placeholder("Edit your message")).to_have_count(0)
    message_action(page, "Two", "Edit")
    editor = page.get_by_placeholder("Edit your message")
    expect(editor).to_have_value("Two")
    editor.fill(" ")
    editor.press("Control+Enter")
    expect(page.locator(".editor")).to_contain_text("an edited prompt must include non-whitespace text")
    editor.fill("Second")
    editor.press("Control+Enter")
    expect(bubbles(page)).to_have_text(["One", "Second"])
    expect(page.get_by_role("group", name="Version 2 of 2")).to_contain_text("2/2")
    expect(page.get_by_role("button", name="Next version")).to_be_disabled()
    expect(page.locator("#sidebar").get_by_title("2 versions")).to_be_visible()
    page.go_back()
    expect(bubbles(page)).to_have_text(["One", "Two"])
    page.get_by_role("button", name="Next version").click()
    expect(bubbles(page)).to_have_text(["One", "Second"])
    page.get_by_role("button", name="Conversation map").click()
    page.get_by_role("dialog").get_by_role("button", name="Two").click()
    expect(bubbles(page)).to_have_text(["One", "Two"])


def test_retry_and_what_is_hidden_while_its_reply_runs(page, model, new_page):
    send(page, "One")
    second = new_page()
    second.goto(page.url)
    expect(second.locator("[data-live]")).to_be_attached()
    gate = model.will_hang()
    page.get_by_role("button", name="Retry").dblclick()
    for tab in (page, second):
        previous = tab.get_by_role("button", name="Previous version")
        expect(previous).to_be_disabled()
        expect(previous).to_have_attribute("title", "Stop the running reply first")
    for name in ("Edit", "Rewind to here", "Retry"):
        expect(page.get_by_role("button", name=name, exact=True)).to_have_count(0)
    gate.open()
    expect(page.get_by_role("button", name="Previous version")).to_be_enabled()
    expect(page.get_by_role("group", name="Version 2 of 2")).to_be_visible()


@pytest.mark.quick
def test_rewind_restores_files_returns_the_message_keeps_the_draft_and_can_be_undone(page, chat, folder):
    chat.will_write("README.md", "Rewritten\n")
    page.locator("#files").set_input_files({"name": "shot.png", "mimeType": "image/png", "buffer": picture()})
    send(page, "Rewrite it")
    box(page).fill("My draft")
    message_action(page, "Rewrite it", "Rewind to here")
    dialog = page.get_by_role("dialog", name="Rewind to this message")
    expect(dialog.get_by_label("Restore files Oda changed after this message")).to_be_checked()
    dialog.get_by_role("button", name="Choose from the list").click()
    dialog.get_by_text("View the change").click()
    expect(dialog).to_contain_text("# Sample")
    rewind = HeldRequests(page, "**/rewind/")
    dialog.get_by_role("button", name="Rewind", exact=True).click()
    expect(dialog.get_by_role("button", name="Working…")).to_be_disabled()
    rewind.release()
    expect(page.locator(".report")).to_contain_text("Restored README.md")
    assert (folder / "README.md").read_text() == "# Sample\n"
    page.reload()
    expect(box(page)).to_have_value("Rewrite it\n\nMy draft")
    expect(page.get_by_role("button", name="Remove shot.png")).to_be_visible()
    page.get_by_role("button", name="Undo restore").click()
    expect(page.get_by_text("Restore undone")).to_be_visible()
    assert (folder / "README.md").read_text() == "Rewritten\n"


def test_unticking_the_restore_leaves_the_files_and_says_that_they_differ(page, chat, folder):
    chat.will_write("README.md", "Rewritten\n")
    send(page, "Rewrite it")
    message_action(page, "Rewrite it", "Rewind to here")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Restore files Oda changed after this message").uncheck()
    expect(dialog).to_contain_text("Oda will restore nothing, and leave 1 file.")
    dialog.get_by_role("button", name="Rewind", exact=True).click()
    expect(page.get_by_text("1 file on disk differs from where this version left it")).to_be_visible()
    assert (folder / "README.md").read_text() == "Rewritten\n"


def test_an_edit_restores_the_files_before_its_turn_starts(page, chat, folder):
    chat.will_write("README.md", "Rewritten\n")
    send(page, "Rewrite it")
    message_action(page, "Rewrite it", "Edit")
    page.locator(".editor").get_by_role("button", name="Send").click()
    page.get_by_role("dialog").get_by_role("button", name="Send").click()
    expect(page.locator(".report")).to_contain_text("Restored README.md")
    assert chat.wait().change_set.total_files == 0
    assert (folder / "README.md").read_text() == "# Sample\n"


def test_a_refused_rewind_keeps_its_dialog_open_with_the_reason(page, chat, model):
    chat.will_write("a.txt", "x\n")
    send(page, "Write")
    message_action(page, "Write", "Rewind to here")
    expect(page.get_by_role("dialog")).to_be_visible()
    model.will_hang()
    chat.start("From elsewhere")
    page.get_by_role("button", name="Rewind", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text(
        "The new version could not be created: stop the running turn before branching"
    )


def test_slash_rewind_lists_the_prompts_newest_first(page):
    type_and_send(page, "/rewind")
    expect(page.get_by_text("There is no earlier message to rewind to.")).to_be_visible()
    page.keyboard.press("Escape")
    for text in ("One", "Two"):
        send(page, text)
    type_and_send(page, "/rewind")
    expect(page.get_by_role("dialog").locator(".grow")).to_have_text(["Two", "One"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(box(page)).to_have_value("One")
    expect(bubbles(page)).to_have_count(0)
    expect(page.get_by_role("group", name="Version 2 of 2")).to_be_visible()


def test_a_message_is_copied_or_branched_into_a_new_conversation(page):
    send(page, "One <b>")
    message_action(page, "One", "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "One <b>"
    page.get_by_role("button", name="Branch into a new conversation").last.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("One <b> (branch)")
    expect(page.locator(".chat-row")).to_have_count(2)


def test_an_edit_in_progress_survives_a_reload_and_a_cut_in_another_tab(page, chat):
    send(page, "One")
    message_action(page, "One", "Edit")
    page.keyboard.type(" and a half")
    page.reload()
    editor = page.get_by_placeholder("Edit your message")
    expect(editor).to_have_value("One and a half")
    expect(page.locator("[data-live]")).to_be_attached()
    chat.retry()
    expect(page.locator("#sidebar").get_by_title("2 versions")).to_be_visible()
    editor.press("Control+Enter")
    expect(bubbles(page)).to_have_text("One and a half")
    expect(page.locator(".answer")).to_be_visible()
    for place in (2, 1):
        previous = page.get_by_role("button", name="Previous version")
        expect(previous).to_be_enabled()
        previous.focus() if place == 2 else expect(previous).to_be_focused()
        page.keyboard.press("Enter")
        expect(page.get_by_role("group", name=f"Version {place} of 3")).to_be_visible()
    expect(bubbles(page)).to_be_visible()
