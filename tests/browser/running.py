"""Using the preview and the terminal."""

from playwright.sync_api import expect

from tests.browser.panel import pane
from tests.browser.using import type_and_send


def open_preview(page):
    page.locator("#head").get_by_role("link", name="Open preview").click()
    return pane(page).frame_locator("iframe")


def open_terminal(page):
    type_and_send(page, "/terminal")
    expect(page.locator("oda-terminal[data-live]")).to_be_visible()
    run(page, "PS1='> '; clear")
    expect(screen(page)).to_have_text(">")


def screen(page):
    return page.locator(".terminal-screen")


def run(page, line):
    page.keyboard.insert_text(line)
    page.keyboard.press("Enter")


def expect_line(page, text):
    expect(screen(page).get_by_text(text, exact=True).last).to_be_attached()
