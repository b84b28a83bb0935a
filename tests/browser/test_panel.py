import pytest
from playwright.sync_api import expect

from tests.browser.panel import button, card_row, expect_accessible, expect_file, open_review, pane
from tests.support.reviewing import turn_changing


@pytest.fixture
def panel(page, chat, model, folder):
    turn_changing(chat, model, folder, {"a.txt": "a\n", "b.txt": "b\n"}, answer="A paragraph that wraps. " * 200)
    turn_changing(chat, model, folder, {"c.txt": "c\n"}, answer="Another that wraps too. " * 400 + "See `a.txt:1`.")
    expect(card_row(page, "c.txt")).to_be_visible()
    return page.locator("#panel")


def test_each_tab_keeps_its_own_choices_through_a_reload(page, panel):
    first = open_review(page, "a.txt")
    button(first, "Switch to unified view").click()
    button(first, "Enable line wrap").click()
    second = open_review(page, "c.txt")
    expect(button(second, "Switch to unified view")).to_be_visible()
    expect(button(second, "Enable line wrap")).to_be_visible()
    open_review(page, "b.txt")
    page.reload()
    expect_file(page, "b.txt")
    expect(pane(page).locator(".wrapped .current .unified")).to_be_visible()
    expect(button(pane(page), "Switch to split view")).to_have_attribute("title", "Switch to split view")
    expect(button(pane(page), "Disable line wrap")).to_be_visible()
    page.get_by_role("tab", selected=True).press("ArrowRight")
    expect_file(page, "c.txt")
    button(page, "Close Review · turn 2").click()
    expect(page.get_by_role("tab")).to_have_text(["Review · turn 1"])
    page.keyboard.press("Delete")
    expect(panel).to_be_hidden()


def test_back_and_forward_move_only_the_panel(page, panel):
    row = card_row(page, "a.txt")
    row.evaluate("row => row.scrollIntoView({block: 'center'})")
    same_row, place = row.element_handle(), row.bounding_box()["y"]
    open_review(page, "a.txt")
    assert row.bounding_box()["y"] == pytest.approx(place, abs=2)
    page.go_back()
    expect(panel).to_be_hidden()
    assert row.bounding_box()["y"] == pytest.approx(place, abs=2)
    page.go_forward()
    expect_file(page, "a.txt")
    pane(page).press("Escape")
    expect(row).to_be_focused()
    assert same_row.evaluate("row => row.isConnected")


def test_back_from_another_page_returns_to_the_review(page, panel):
    open_review(page, "b.txt")
    assert panel.bounding_box()["width"] == 1140
    expect(page.locator("#sidebar")).to_be_hidden()
    button(page, "Show the list of chats").click()
    page.get_by_role("link", name="Settings").click()
    expect(panel).to_have_count(0)
    page.go_back()
    expect_file(page, "b.txt")


def test_a_tabs_address_opens_the_chat_around_it_and_no_other_address_does(page, panel, server, chat):
    page.goto(server.url + card_row(page, "b.txt").get_attribute("href"))
    expect_file(page, "b.txt")
    expect(card_row(page, "c.txt")).to_be_visible()
    page.goto(f"{server.url}{chat.url('chat')}?tab={chat.url('file_content')}?path=a.txt")
    expect(pane(page)).to_contain_text("This address is not a tab")
    page.get_by_role("link", name="a.txt:1").click()
    expect(page.get_by_role("tab", selected=True)).to_have_text("a.txt")


def test_panel_resizes_fills_the_window_and_is_a_sheet_on_a_phone(page, panel):
    open_review(page, "c.txt")
    start = panel.bounding_box()
    page.mouse.move(start["x"], 400)
    page.mouse.down()
    page.mouse.move(start["x"] + 100, 400)
    page.mouse.up()
    page.get_by_role("separator", name="Resize the side panel").press("ArrowLeft")
    assert panel.bounding_box()["width"] == pytest.approx(start["width"] - 60, abs=2)
    button(page, "Full width").click()
    assert panel.bounding_box() == page.locator("#main").bounding_box()
    expect_accessible(page)
    button(page, "Full width").click()
    page.set_viewport_size({"width": 390, "height": 844})
    assert panel.bounding_box() == {"x": 0, "y": 0, "width": 390, "height": 844}
    expect_accessible(page)
    button(page, "Close the side panel").click()
    expect(card_row(page, "c.txt")).to_be_focused()
    expect(open_review(page, "a.txt").locator(".current .unified")).to_be_visible()


def test_tabs_do_not_pile_up(page, panel, chat, model, folder):
    open_review(page, "a.txt")
    open_review(page, "c.txt")
    expect(page.get_by_role("tab")).to_have_text(["Review · turn 2"])
    names = [f"{number}.md" for number in range(6)]
    turn_changing(chat, model, folder, dict.fromkeys(names, "x"), answer=" ".join(f"`{name}`" for name in names))
    for name in names:
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_role("tab", selected=True)).to_have_text(name)
    expect(page.get_by_role("tab")).to_have_text(names[1:])
