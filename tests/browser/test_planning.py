from playwright.sync_api import expect

from tests.browser.using import type_and_send

QUESTION = {"id": "db", "question": "Which database?", "options": [{"label": "SQLite"}, {"label": "PostgreSQL"}]}


def test_a_question_and_a_plan_wait_through_a_reload_and_approval_gives_the_mode_back(page, model):
    model.will_call("ask_user_question", questions=[QUESTION])
    model.will_call("exit_plan_mode", plan="# Store orders\n\nAdd a table.")
    model.will_call("exit_plan_mode", plan="# Store orders\n\nAdd a table and a test.")
    type_and_send(page, "/plan")
    expect(page.get_by_label("Access mode: Read Only, planning")).to_be_visible()
    type_and_send(page, "Store orders")
    page.get_by_role("radio", name="PostgreSQL").check()
    page.get_by_label("In your own words").fill("Version 16")
    page.reload()
    expect(page).to_have_title("Approval needed · Store orders · Oda")
    page.get_by_role("button", name="Answer").click()
    page.get_by_label("Comments on the plan").fill("And a test")
    assert "- PostgreSQL\\n- Version 16" in model.last_seen
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("form", name="Plan to approve")).to_contain_text("Add a table and a test.")
    page.get_by_role("button", name="Approve plan").click()
    expect(page.get_by_label("Access mode: Workspace Write")).to_be_visible()
    expect(page.locator(".step .title")).to_have_text(
        ["Which database? · PostgreSQL, Version 16", "Sent back · Store orders", "Approved · Store orders"]
    )
