"""What a person does with cards and the side panel."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

CARD_HEADER = "Review this turn’s changes in the sidebar"


def pane(page):
    return page.get_by_role("tabpanel")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def card_row(page, name):
    return button(page, f"View changes to {name}").last


def open_review(page, name):
    card_row(page, name).click()
    expect_file(page, name)
    return pane(page)


def current_file(page):
    return pane(page).locator(".file-section.current .review-file")


def expect_file(page, name):
    selector = pane(page).get_by_label("Choose the file to review")
    expect(selector.locator("option:checked")).to_contain_text(name)
    expect(current_file(page)).to_have_attribute("data-key", selector.input_value())
    expect(current_file(page)).to_be_in_viewport()


def pick_in_menu(review, name):
    button(review, "Review menu").click()
    review.locator(".pick", has_text=name).click()


def expect_accessible(page):
    results = Axe().run(page, options={"resultTypes": ["violations"], "iframes": False})
    assert results.violations_count == 0, results.generate_report()
