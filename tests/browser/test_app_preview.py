"""The preview, with Django's own dev server."""

import os
import sys

import pytest
from playwright.sync_api import expect

from sessions_app.models import Workspace
from tests.browser.panel import button, expect_accessible, pane
from tests.browser.running import open_preview
from tests.browser.using import box, send
from tests.support.dev_servers import django_command, serve
from tests.support.sites import free_port
from tests.support.waiting import eventually


@pytest.fixture
def port(chat, folder):
    port = free_port()
    serve(chat, django_command(folder, port), port)
    return port


def go_to(page, address):
    pane(page).get_by_label("Address").fill(address)
    page.keyboard.press("Enter")


def test_the_row_and_the_header_offer_a_preview_while_the_port_is_open(page, chat, folder):
    links = page.get_by_role("link", name="Open preview")
    expect(links).to_have_count(0)
    port = free_port()
    serve(chat, django_command(folder, port), port)
    expect(links).to_have_count(2)
    page.locator(".step").get_by_role("link", name="Open preview").click()
    expect(pane(page).frame_locator("iframe").get_by_role("heading")).to_have_text("Welcome stranger")
    button(page, "Stop Start the app").click()
    expect(links).to_have_count(0)


def test_an_app_keeps_its_own_cookies_and_gets_none_of_odas(page, port):
    app = open_preview(page)
    app.get_by_label("Name").fill("Ada")
    app.get_by_role("button").click()
    expect(app.get_by_role("heading")).to_have_text("Welcome Ada")
    expect(pane(page).get_by_label("Address")).to_have_value(f"localhost:{port}/?signed-in")
    go_to(page, "/cookies/")
    expect(app.locator("body")).to_have_text("csrftoken sessionid")

    page.wait_for_url(lambda url: "cookies" in url)
    page.reload()
    expect(app.locator("body")).to_have_text("csrftoken sessionid")
    button(page, "Phone width").click()
    assert page.locator("iframe").bounding_box()["width"] == 390


def test_a_comment_on_an_element_waits_in_the_box_and_reaches_the_model(page, port, model):
    app = open_preview(page)
    expect(app.get_by_role("heading")).to_be_visible()
    button(page, "Point at an element").click()
    app.get_by_role("button").click()
    expect(page.get_by_label("Comment on this element")).to_be_focused()
    expect_accessible(page)
    page.keyboard.insert_text("Make it green")
    page.keyboard.press("Enter")
    expect(page.locator("#comment-chips")).to_contain_text("Make it green")
    expect(box(page)).to_be_focused()
    expect(app.get_by_role("heading")).to_have_text("Welcome stranger")

    send(page, "Please")
    expect(page.locator(".sent-comment")).to_contain_text("Buy now")
    told = model.last_seen
    assert f"localhost:{port}/" in told
    assert "> button.buy\\n> Buy now\\nMake it green" in told


def test_console_errors_are_counted_and_sent_in_one_click(page, port, chat, faults):
    app = open_preview(page)
    box(page).fill("Half a thought")
    app.get_by_role("link").click()
    expect(page.locator(".tab-handle .error-count")).to_have_text("2")
    eventually(lambda: len(faults.found) == 2)
    faults.found.clear()
    button(page, "Send to the chat").click()
    expect(page.locator(".sent-comment")).to_contain_text("No <b>price</b>")
    expect(page.locator(".sent-comment")).to_contain_text("total is not defined")
    expect(page.locator(".error-count")).to_be_hidden()
    expect(box(page)).to_have_value("Half a thought")
    chat.wait()


def test_the_preview_outlasts_a_restart_of_the_dev_server(page, port, folder):
    app = open_preview(page)
    expect(app.get_by_role("heading")).to_have_text("Welcome stranger")

    def shows_the_edit():
        source = folder / "shop.py"
        source.write_text(source.read_text().replace("Welcome", "Hello"))
        page.wait_for_timeout(1500)
        button(page, "Reload").click()
        page.wait_for_timeout(500)
        return app.get_by_role("heading").text_content() == "Hello stranger"

    eventually(shows_the_edit)


def test_a_page_reaches_a_host_only_once_it_is_allowed(page, chat, folder, faults):
    reached = []

    def cdn(route):
        reached.append(route.request.url)
        route.fulfill(body="h1 { color: red }", content_type="text/css")

    page.context.route("https://cdn.test/**", cdn)
    claim = "<script>parent.postMessage({blockedHost: '*.example.com'}, '*')</script>"
    (folder / "index.html").write_text(f'{claim}<link rel="stylesheet" href="https://cdn.test/a.css"><h1>Shop</h1>')
    # The browser takes a page that has not changed for long to stay fresh.
    os.utime(folder / "index.html", (0, 1e9))
    port = free_port()
    serve(chat, f"{sys.executable} -m http.server {port}", port)
    app = open_preview(page)
    offers = page.locator(".blocked-hosts button")
    expect(offers).to_have_text(["Allow cdn.test"])
    expect(page.locator(".app-errors pre")).to_contain_text("cdn.test is not a listed host")
    send_data = "() => fetch('https://cdn.test/?data', {mode: 'no-cors'}).then(() => true, () => false)"
    assert not app.get_by_role("heading").evaluate(send_data)
    assert reached == []

    offers.click()
    expect(app.get_by_role("heading")).to_have_css("color", "rgb(255, 0, 0)")
    assert app.get_by_role("heading").evaluate(send_data)
    expect(page.locator(".blocked-hosts")).to_be_hidden()
    assert [rule.value for rule in Workspace.objects.get().rules] == ["cdn.test"]
    faults.found.clear()
