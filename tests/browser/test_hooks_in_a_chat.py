from playwright.sync_api import expect

from tests.browser.panel import button
from tests.support.hooks import add_hook


def test_waiting_hooks_are_trusted_from_the_chat_and_then_show_as_rows(page, chat, model, folder):
    add_hook(folder, "PostToolUse", "echo 'a.py:1: unused import' >&2; exit 2", "Edit|Write")
    add_hook(folder, "Stop", "true")
    chat.send("Hello")
    button(page, "Review hooks").click()
    dialog = page.locator("dialog[open]")
    expect(dialog).to_contain_text("unused import")
    button(dialog, "Trust all").click()
    expect(button(dialog, "Stop trusting")).to_have_count(2)
    button(dialog, "Close").click()
    chat.call("write", file_path="a.py", content="import os\n")
    expect(page.locator(".step-children .step")).to_contain_text("Told the model: a.py:1: unused import")
    expect(page.locator(".step").last).to_contain_text("Stop")
