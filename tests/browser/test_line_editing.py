"""Editing lines in place, and opening them in an editor."""

import pytest
from playwright.sync_api import expect

from tests.browser.panel import button, expect_accessible, expect_file, open_review, pane, pick_in_menu
from tests.support.reviewing import commit, numbered, put, turn_editing


@pytest.fixture
def review(page, chat, model, folder):
    commit(folder, {"a.txt": numbered(30)})
    turn_editing(chat, model, "a.txt", ("line 5\n", "five\n"), ("line 25\n", ""))
    return open_review(page, "a.txt")


def text_box(page):
    return pane(page).get_by_role("textbox", name="Lines of a.txt")


def save(page, text):
    expect(text_box(page)).to_be_focused()
    text_box(page).fill(text)
    page.keyboard.press("Control+Enter")


def test_changes_are_edited_by_keyboard_and_undone_in_place(page, review, folder):
    page.keyboard.press("j")
    page.keyboard.press("e")
    expect(text_box(page)).to_have_value("five")
    expect_accessible(page)
    save(page, "mine\nmore")
    expect(review.get_by_role("group", name="Your edit of line 5")).to_contain_text("mine")
    expect(review.locator(".diff")).to_be_focused()
    page.keyboard.press("j")
    page.keyboard.press("e")
    expect(text_box(page)).to_have_value("line 26")
    page.keyboard.press("Escape")
    expect(text_box(page)).to_have_count(0)
    assert (folder / "a.txt").read_text() == numbered(30, n5="mine\nmore").replace("line 25\n", "")
    button(review, "Undo").click()
    expect(review.locator(".own-edit")).to_have_count(0)
    assert "five" in (folder / "a.txt").read_text()


def test_typed_text_survives_a_reload_and_a_refusal(page, review, folder):
    review.locator('.num[data-new="4"]').drag_to(review.locator('.num[data-new="5"]'))
    button(review, "Edit these lines").click()
    expect(text_box(page)).to_have_value("line 4\nfive")
    text_box(page).fill("mine")
    page.reload()
    expect(text_box(page)).to_have_value("mine")
    put(folder, {"a.txt": "top\n" + numbered(30, n5="theirs")})
    button(review, "Save").click()
    expect(review.get_by_role("alert")).to_contain_text("has changed since these lines were opened")
    button(review, "Read the lines again").click()
    expect(review.locator(".replaced pre")).to_have_text("line 4\ntheirs")
    expect(text_box(page)).to_have_value("mine")
    button(review, "Save").click()
    expect(text_box(page)).to_have_count(0)
    assert (folder / "a.txt").read_text() == "top\n" + numbered(30, n5="mine").replace("line 4\n", "")


def test_a_preview_and_the_uncommitted_changes_show_the_edit_at_once(page, review, folder):
    review.get_by_role("link", name="Open a.txt in sidebar").click()
    pane(page).locator('.source .num[data-new="2"]').click()
    pane(page).get_by_label("Last line").fill("3")
    page.keyboard.press("Enter")
    expect(text_box(page)).to_have_value("line 2\nline 3")
    save(page, "two and three")
    expect(pane(page).locator(".line").nth(1)).to_have_text("two and three")

    page.get_by_role("link", name="Uncommitted changes").click()
    expect_file(page, "a.txt")
    button(pane(page), "Edit lines").last.click()
    save(page, "last")
    expect(pane(page).locator("ins", has_text="last")).to_be_visible()
    expect(pane(page).locator(".diff")).to_be_focused()


def test_the_path_is_copied_and_an_editor_opens_at_the_change(page, review, chat, folder):
    button(page, "Chat menu").click()
    button(page, "Copy the folder's path").click()
    expect(button(page, "Copied the folder's path")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == str(folder)
    page.keyboard.press("Escape")

    pick_in_menu(review, "Open in editor")
    # From here on Chromium's own question, whether to open the app, takes every click.
    with page.expect_response(lambda response: "hx-redirect" in response.headers) as answer:
        button(page, "Cursor").click()
    assert answer.value.headers["hx-redirect"] == f"cursor://file{folder}/a.txt:5:1"
    expect(page.get_by_role("dialog")).to_have_count(0)
    chat.send("Still there?")
    expect(page.get_by_text("Still there?")).to_be_visible()
