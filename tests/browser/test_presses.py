import time

from django.urls import reverse
from playwright.sync_api import expect

from sessions_app.models import Workspace
from tests.browser.holding import HeldRequests
from tests.browser.using import box, send, type_and_send


def test_a_form_acts_once_however_often_it_is_pressed_before_the_next_page_arrives(page):
    page.get_by_role("button", name="Add workspace").click()
    name = page.get_by_label("Name of a new folder")
    name.fill("twice")
    next_page = HeldRequests(page, "**/chats/*/")
    page.get_by_role("button", name="Make").dblclick()
    name.press("Enter")
    next_page.wait()
    name.press("Enter")
    next_page.release()
    expect(page.get_by_role("heading", name="What shall we do in twice?")).to_be_visible()
    assert Workspace.objects.filter(path__contains="twice").count() == 1


def test_two_taps_on_send_do_not_stop_its_turn(page, model, chat):
    gate = model.will_hang()
    box(page).fill("Go")
    # Pressed in the very frame in which it appears, as no wait in a test could do.
    hit = page.evaluate_handle(
        """() => ({ id: new Promise((resolve) => new MutationObserver(() => {
            const { x, y, width } = document.getElementById("stop").getBoundingClientRect();
            if (width) resolve(document.elementFromPoint(x + 16, y + 16).closest("button")?.id ?? "nothing");
        }).observe(document.getElementById("main"), { attributes: true })) })"""
    )
    page.get_by_role("button", name="Send").click()
    assert hit.evaluate("({ id }) => id") == "nothing"
    gate.wait()
    page.get_by_role("button", name="Stop", exact=True).click()
    assert chat.wait().state == "stopped"


def test_a_quick_enter_in_search_opens_the_hit_for_all_that_was_typed(page, make_chat, owner, folder):
    wanted = make_chat(owner, folder)
    wanted.send("apple pie")
    send(page, "apple tart")
    page.keyboard.press("Control+k")
    page.keyboard.type("apple")
    expect(page.locator("#hits .pick").first).to_contain_text("apple tart")
    searches = HeldRequests(page, "**/search/*")
    page.keyboard.type(" pie")
    page.keyboard.press("Enter")
    searches.release()
    expect(page.locator("#head h1")).to_have_text("apple pie")


def test_a_form_on_a_page_without_htmx_is_sent_once(page, server):
    page.goto(server.url + reverse("password"))
    methods = []
    # An empty answer leaves the form on the screen, as a slow one does.
    page.route("**/*", lambda route: (methods.append(route.request.method), route.fulfill(status=204)))
    for field in page.locator("[type=password]").all():
        field.fill("a long enough password")
    with page.expect_request(lambda request: request.method == "POST"):
        page.keyboard.press("Enter")
    page.wait_for_timeout(100)
    page.keyboard.press("Enter")
    page.wait_for_timeout(100)
    assert methods.count("POST") == 1


def test_a_second_tap_does_not_remove_the_message_that_moved_under_the_finger(page, model, chat):
    model.will_hang()
    for text in ("First", "Second", "Third"):
        chat.start(text)
    expect(page.locator(".queued")).to_have_count(2)
    place = page.get_by_label("Remove queued message").last.bounding_box()
    devtools = page.context.new_cdp_session(page)
    start = time.time()

    def tap(seconds):
        # Each tap brings its own time, so the machine's speed does not matter.
        for kind, points in (("touchStart", [{"x": place["x"] + 9, "y": place["y"] + 9}]), ("touchEnd", [])):
            devtools.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": points, "timestamp": start + seconds}
            )

    tap(0)
    expect(page.locator(".queued [data-text]")).to_have_text(["Second"])
    tap(0.45)
    type_and_send(page, "Fourth")
    expect(page.locator(".queued [data-text]")).to_have_text(["Second", "Fourth"])
