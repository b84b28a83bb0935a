"""What a person does in the page."""

from playwright.sync_api import expect


def box(page):
    return page.get_by_role("textbox", name="Message", exact=True)


def type_and_send(page, text, key="Enter"):
    box(page).fill(text)
    box(page).press(key)
    expect(box(page)).to_have_value("")


def send(page, text):
    """Sends a message, and waits for its turn to end."""
    ended = page.locator('.turn:not([data-state="running"])')
    before = ended.count()
    type_and_send(page, text)
    expect(ended).to_have_count(before + 1)
    expect(page.locator("#head[data-busy]")).to_have_count(0)


def message_action(page, text, action):
    message = page.locator(".message", has_text=text)
    message.hover()
    message.get_by_role("button", name=action, exact=True).click()


def second_half_of_a_double_click(page, button):
    button.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
