import pytest
from playwright.sync_api import expect

from tests.browser.panel import CARD_HEADER, button, card_row, expect_accessible, expect_file, pane
from tests.support.reviewing import turn_changing

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def card(page, chat, model, folder):
    turn_changing(chat, model, folder, {"README.md": "# Changed\n"} | {f"f{number:02}": "x\n" for number in range(24)})
    return page.get_by_role("group", name="Changed files")


def test_card_folds_and_opens_the_review_by_pointer_or_keys(page, card):
    rows, header = card.locator(".changes-row:visible"), button(card, CARD_HEADER)
    expect(header).to_have_text("Edited 25 files +25 -1", use_inner_text=True)
    expect(rows).to_have_count(4)
    button(card, "All 25 files").click()
    expect(rows).to_have_count(25)
    expect_accessible(page)
    card_row(page, "f23").press("Space")
    expect_file(page, "f23")
    card_row(page, "f01").press("Enter")
    expect_file(page, "f01")
    button(card, "Collapse").click()
    expect(rows).to_have_count(4)
    header.hover()
    expect(header).to_have_text("Edited 25 files Preview in sidebar", use_inner_text=True)
    header.click()
    expect_file(page, "README.md")
    expect(page.get_by_role("tab")).to_have_text(["Review · turn 1"])


def test_resting_on_a_row_previews_its_change(page, card):
    peek = page.get_by_role("region", name="Preview of the changes")
    page.route("**/changes/**", lambda route: route.abort(), times=1)
    card_row(page, "README.md").hover()
    expect(peek).to_contain_text("Could not read the changes")
    button(peek, "Retry").click()
    expect(peek.locator(".peek-path, .unified del, .unified ins")).to_have_text(["README.md", "# Sample", "# Changed"])
    page.keyboard.press("Escape")
    expect(peek).to_be_hidden()
    card_row(page, "f00").hover()
    expect(peek).to_contain_text("Created in this turn")
    expect_accessible(page)
    page.locator("#head").hover()
    expect(peek).to_be_hidden()


def test_markup_in_names_and_lines_stays_text(page, chat, model, folder):
    line = f'{MARKUP}<a href="javascript:alert(1)">'
    turn_changing(chat, model, folder, {f"{MARKUP}.xml": line})
    card_row(page, f"{MARKUP}.xml").hover()
    expect(page.locator("#peek ins")).to_have_text(line)
    card_row(page, f"{MARKUP}.xml").click()
    expect(pane(page).locator("ins")).to_have_text(line)
    pane(page).get_by_role("link", name=f"Open {MARKUP}.xml in sidebar").click()
    expect(pane(page).locator(".source .line")).to_have_text(line)
    expect(page.get_by_role("tab", selected=True)).to_have_text(f"{MARKUP}.xml")
    expect(page.locator('img[src="x"], a[href^="javascript"]')).to_have_count(0)
