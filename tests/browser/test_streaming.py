import json
import re

import pytest
from playwright.sync_api import expect

from sessions_app import runtime
from tests.browser.using import box, send, type_and_send
from tests.support.model_server import Call, Failure, Reply
from tests.support.records import answered

RECORD_SOCKETS = """
window.sockets = [];
window.WebSocket = class extends WebSocket { constructor(url) { super(url); sockets.push(this); } };
"""
WORDS_AND_IDS = """[...document.querySelectorAll("#turns [id]")].map((element) =>
    [element.id, element.textContent.replace(/\\s+/g, "")])"""


def paragraphs(numbers):
    return [f"t{number}" + ("\n\n" if number % 4 == 3 else " ") for number in numbers]


def distance_from_end(page):
    return page.locator("#scroller").evaluate("(s) => s.scrollHeight - s.scrollTop - s.clientHeight")


def test_every_token_shows_once_through_a_reload_a_dropped_socket_and_a_second_tab(page, model, new_page):
    page.add_init_script(RECORD_SOCKETS)
    at_60, at_120 = model.gate(), model.gate()
    model.will_say(*paragraphs(range(60)), at_60, *paragraphs(range(60, 120)), at_120, *paragraphs(range(120, 200)))
    type_and_send(page, "Count")
    expect(page.locator(".answer")).to_contain_text("t59")
    page.reload()
    at_60.open()
    expect(page.locator(".answer")).to_contain_text("t119")
    assert page.locator(".answer").inner_text().split() == [f"t{number}" for number in range(120)]
    page.evaluate("sockets.at(-1).close()")
    second = new_page()
    second.goto(page.url)
    at_120.open()
    for tab in (page, second):
        expect(tab.locator(".turn")).to_have_attribute("data-state", "completed")
        assert tab.locator(".answer").inner_text().split() == [f"t{number}" for number in range(200)]


def test_a_late_draft_leaves_the_recorded_answer_alone(page, model):
    model.will_say("The whole answer.")
    send(page, "Go")
    element = page.locator(".block:has(.answer)").get_attribute("id")
    message = json.dumps([{"stream": element, "keep": 0, "reuse": 0, "html": "<p>The whole</p>"}])
    receive = "(message) => document.dispatchEvent(new CustomEvent('htmx:wsBeforeMessage', {detail: {message}}))"
    page.evaluate(receive, message)
    expect(page.locator(".answer")).to_have_text("The whole answer.")


def test_a_page_that_followed_a_turn_equals_a_reload(page, model):
    read, write = Call("read", {"file_path": "README.md"}), Call("write", {"file_path": "a.md", "content": "a\n"})
    model.will(Reply(["Looking.\n\n- a\n", "- b"], [read, write], ["Hmm."]), Reply(["Half"], cut_off=True))
    model.will(Reply(calls=[Call("run_code", {"code": 'await glob(pattern="*")', "description": "List"})]))
    model.will_say("```py\nx = ", "1\n```\n\nDone.")
    send(page, "Go")
    followed = page.evaluate(WORDS_AND_IDS)
    page.reload()
    assert page.evaluate(WORDS_AND_IDS) == followed


def test_a_stream_follows_only_a_reader_who_is_at_the_end(page, model):
    first, second = model.gate(), model.gate()
    model.will_say(*paragraphs(range(200)), first, *paragraphs(range(200, 300)), second, "The end")
    type_and_send(page, "Count")
    expect(page.get_by_text("t199")).to_be_in_viewport()
    page.locator("#scroller").evaluate("(scroller) => (scroller.scrollTop = 100)")
    page.get_by_text("t20 t21").select_text()
    top = page.locator("#scroller").evaluate("(scroller) => scroller.scrollTop")
    first.open()
    expect(page.get_by_text("t299")).to_be_attached()
    second.open()
    expect(page.locator(".turn")).to_have_attribute("data-state", "completed")
    assert page.locator("#scroller").evaluate("(scroller) => scroller.scrollTop") == top
    assert page.evaluate("getSelection().toString()").strip() == "t20 t21 t22 t23"
    page.get_by_role("button", name="Jump to latest").click()
    assert distance_from_end(page) < 2


def test_a_turn_outlives_its_tab(page, chat, model, new_page):
    gate, address = model.will_hang(), page.url
    type_and_send(page, "Go")
    gate.wait()
    later = new_page()
    page.close()
    gate.open()
    assert chat.wait().state == "completed"
    later.goto(address)
    expect(later.locator(".answer")).to_have_text("Done.")


@pytest.mark.parametrize("is_killed", [True, False])
def test_the_page_says_when_oda_is_away_and_recovers_with_what_was_typed(page, server, chat, is_killed):
    runtime.turn_runner = None
    server.stop(kill=is_killed)
    expect(page.get_by_text("Oda cannot be reached, and is trying again")).to_be_visible()
    box(page).fill("Still here")
    box(page).press("Enter")
    expect(page.locator("#composer").get_by_role("alert")).to_contain_text("Check that it is running")
    server.start()
    expect(page.get_by_text("Oda cannot be reached").locator("visible=true")).to_have_count(0)
    box(page).press("Enter")
    expect(page.locator(".bubble")).to_have_text("Still here")


def test_a_rate_limit_counts_down_and_a_failed_turn_offers_continue(page, model):
    model.will(Failure(429, "Slow down", headers={"Retry-After": 100}), Failure(401, "Invalid key"))
    type_and_send(page, "Go")
    expect(page.locator(".status")).to_contain_text(re.compile(r"Trying again in \d+ s"))
    page.keyboard.press("Control+.")
    page.get_by_role("button", name="Continue").click()
    expect(page.locator(".failure")).to_contain_text("refused the API key")
    page.get_by_role("button", name="Continue").click()
    expect(page.locator(".answer")).to_have_text("Done.")


def test_older_turns_load_on_scroll_without_moving_the_reader(page, chat):
    for _ in range(30):
        answered(chat.session, steps=3)
    page.reload()
    expect(page.locator(".turn")).to_have_count(4)
    assert distance_from_end(page) < 2
    page.locator("#scroller").evaluate("(scroller) => (scroller.scrollTop = 0)")
    expect(page.locator(".turn")).to_have_count(8)
    expect(page.get_by_text("Question 27", exact=True)).to_be_in_viewport()


def test_markup_from_the_person_and_the_model_stays_text(page, model):
    hostile = '<img src=x onerror="document.title=1"> [x](javascript:alert(1)) ![y](/nowhere.png)'
    model.will(Reply([hostile], [Call("bash", {"command": f"echo '{hostile}'", "description": hostile})], [hostile]))
    send(page, hostile)
    page.locator(".step-toggle").last.click()
    expect(page.locator(".step-card")).to_contain_text("onerror")
    expect(page.locator("body img, body a[href^=javascript]")).to_have_count(0)
