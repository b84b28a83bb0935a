"""Chromium against a real `oda serve`. Each test also fails on anything in the console or the server's log."""

import os

import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from sessions_app.models import Turn
from tests.support.programs import require_program
from tests.support.server import Server

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Chromium and htmx log every refusal and every lost connection, which tests cause on purpose.
ON_PURPOSE = ("status of 4", "WebSocket", "net::ERR", "[object Event]", "htmx:sendError", "htmx:afterRequest")
expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def browser():
    chromium = require_program("chromium", "chromium-browser", "google-chrome")
    # Playwright keeps an event loop in this thread, which Django would take for a reason to refuse queries.
    os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)
    del os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"]


@pytest.fixture(scope="package")
def shared_server(django_db_setup, django_db_blocker, model_server):
    from django.contrib.auth.models import User

    with Server(**model_server.environment, ODA_RETRY_SECONDS="0.01") as server:
        with django_db_blocker.unblock():
            User.objects.all().delete()
        yield server


@pytest.fixture
def server(shared_server):
    shared_server.take_log()
    yield shared_server
    assert "Traceback" not in shared_server.take_log()


@pytest.fixture
def new_page(browser):
    """Opens a tab that is not signed in. Tabs of one test share cookies and storage."""
    context = browser.new_context(
        viewport={"width": 1440, "height": 900}, permissions=["clipboard-read", "clipboard-write"]
    )
    context.set_default_timeout(20_000)
    complaints = []

    def note(message):
        if message.type == "error" and not any(words in message.text for words in ON_PURPOSE):
            complaints.append(message.text)

    context.on("console", note)
    context.on("weberror", lambda error: complaints.append(str(error.error)))
    yield context.new_page
    context.close()
    assert not complaints


@pytest.fixture
def page(chat, server, new_page, owner):
    """The `chat` fixture's chat, open in a signed-in tab. Turns may be run through either."""
    client = Client()
    client.force_login(owner, "django.contrib.auth.backends.ModelBackend")
    tab = new_page()
    cookie = client.cookies[settings.SESSION_COOKIE_NAME]
    tab.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": server.url}])
    tab.goto(server.url + chat.url("chat"))
    yield tab
    for open_tab in tab.context.pages:
        open_tab.close()
    if Turn.objects.filter(session=chat.id, state="running").exists():
        chat.stop()
