"""A new data folder with no model, as a new user meets it."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.using import box, message_action, send
from tests.support.model_server import KEY
from tests.support.server import Server


@pytest.fixture
def page(new_page, scratch):
    folders = {"ODA_DATA_DIR": str(scratch / "data"), "ODA_WORKSPACES_DIR": str(scratch / "workspaces")}
    with Server(**folders, ODA_DATABASE_URL="") as server:
        tab = new_page()
        tab.goto(server.link)
        yield tab
        assert server.take_log() == ""


def assert_accessible(page):
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        results = Axe().run(page)
        assert not results.violations_count, results.generate_report()


def visit(page, stop):
    ended = page.locator('.turn[data-state="completed"]')
    before = ended.count()
    page.get_by_role("button", name=stop).click()
    expect(ended).to_have_count(before + 1, timeout=60_000)
    assert page.locator(".notice.warning").all_inner_texts() == []


def test_the_tour_shows_each_feature_without_a_key(page):
    assert_accessible(page)
    page.get_by_role("button", name="Take the tour").click()
    expect(page.get_by_role("link", name="Tour (scripted)")).to_be_visible()
    visit(page, "Fix the failing tests")
    expect(page.get_by_text("Edited 2 files")).to_be_visible()

    message_action(page, "Fix the failing tests", "Edit")
    page.keyboard.type(" another way")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("basket.py")
    assert_accessible(page)
    page.get_by_role("dialog").get_by_role("button", name="Send").click()
    expect(page.get_by_text("This is a second version")).to_be_visible(timeout=60_000)
    expect(page.get_by_text("Edited 2 files")).to_be_visible()

    visit(page, "Make a mistake to rewind")
    message_action(page, "Make a mistake to rewind", "Rewind to here")
    page.get_by_role("dialog").get_by_role("button", name="Rewind").click()
    expect(page.locator(".report").last).to_contain_text("Deleted notes.txt")

    visit(page, "Write a price report")
    visit(page, "Look back through this chat")
    page.get_by_role("button", name="Show me an approval").click()
    expect(page.locator(".approval")).to_be_visible()
    closed = page.locator('.step-toggle[aria-expanded="false"]')
    while closed.count():
        closed.first.click()
        expect(page.locator('.step-row:has([aria-expanded="true"]) ~ .step-body:empty')).to_have_count(0)
    assert_accessible(page)
    page.get_by_role("button", name="Allow once").click()
    expect(page.get_by_text("That step had wider access once")).to_be_visible()
    expect(page.locator('.step:not([data-state="settled"])')).to_have_count(0)


def test_a_model_is_set_up_tested_and_used(page, model_server):
    page.get_by_role("button", name="Add workspace").click()
    expect(page.get_by_label("Folder", exact=True)).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Chat without a folder").click()
    box(page).fill("Hello")
    box(page).press("Enter")
    expect(page.locator("#composer").get_by_role("alert")).to_contain_text("No model is set up")
    page.get_by_role("button", name="Set up a model").click()
    page.get_by_label("Provider").select_option("ollama")
    expect(page.locator("#id_name")).to_have_value("qwen3-coder")
    page.locator("#id_base_url").fill(model_server.url)
    page.get_by_role("button", name="Test connection").click()
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("refused the API key")
    page.get_by_label("API key").fill(KEY)
    page.get_by_role("button", name="Test connection").click()
    expect(page.get_by_text("Connected.")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("combobox", name="Model")).to_contain_text("qwen3-coder")
    expect(box(page)).to_have_value("Hello")
    send(page, "Hello")
    model_server.reset()
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Chat text size").select_option("larger")
    expect(page.locator("option[value=larger][selected]")).to_be_attached()
    assert_accessible(page)
    page.get_by_role("link", name="Hello").click()
    expect(page.locator(".answer")).to_have_css("font-size", "18px")
