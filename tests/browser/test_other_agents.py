from django.urls import reverse
from playwright.sync_api import expect

from tests.browser.panel import expect_accessible
from tests.browser.using import box, send, type_and_send
from tests.support.hosted import pick_scripted_agent


def test_an_agents_own_answers_settings_and_commands_are_used_from_the_page(page, chat, scratch):
    state = {"name": "CODEX_HOME", "value": scratch / "state"}
    chat.client.post(reverse("set_workspace_variable", args=[chat.session.workspace_id]), state)
    pick_scripted_agent(chat)
    type_and_send(page, "do say(ask('1', kind='execute', rawInput={'command': 'ls'}))")
    page.get_by_role("button", name="Yes, for <all> such").click(timeout=90_000)
    expect(page.locator(".answer")).to_have_text("allow_always")

    page.get_by_label("Codex's settings").click()
    page.locator("#agent-settings").get_by_label("Model").select_option("Small")
    expect(page.locator("#agent-settings summary")).to_have_text("Small · Unasked")
    expect_accessible(page)

    box(page).fill("/")
    suggestions = page.get_by_role("listbox", name="Suggestions")
    expect(suggestions).to_contain_text("Its own compact")
    expect(suggestions).not_to_contain_text("/plan")
    send(page, "/compact now")
    expect(page.locator(".answer").last).to_have_text("Heard: /compact now")
