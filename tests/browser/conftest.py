"""Chromium against a real `oda serve`.

Each test also fails on an error in the console or the server's log, and on a script, style or image that did not load.
"""

import os
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from sessions_app.models import Turn
from tests.browser.faults import Faults
from tests.support.programs import require_program
from tests.support.server import Server

# Chromium would otherwise prepare pages of its own for each window, which costs more than most tests do.
NEEDLESS_FEATURES = [
    "InitialWebUI",
    "PreloadTopChromeWebUI",
    "SpareRendererForSitePerProcess",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
    "WebUIReloadButton",
    # This list takes the place of Playwright's, of which these matter here.
    "AimEnabled",
    "DestroyProfileOnBrowserClose",
    "HttpsUpgrades",
    "LensOverlay",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
]
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-software-rasterizer",
    "--disable-sync",
    f"--disable-features={','.join(NEEDLESS_FEATURES)}",
]
expect.set_options(timeout=20_000)


def pytest_itemcollected(item):
    if not item.get_closest_marker("quick"):
        item.add_marker(pytest.mark.slow)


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

    with Server(**model_server.environment, ODA_RETRY_SECONDS="0.01", SHELL="/bin/bash") as server:
        with django_db_blocker.unblock():
            User.objects.all().delete()
        yield server


@pytest.fixture
def server(shared_server):
    shared_server.take_log()
    yield shared_server
    assert "Traceback" not in shared_server.take_log()


@pytest.fixture(scope="package")
def profile(browser):
    """One for all tests, so that scripts and styles are fetched and compiled once."""
    context = browser.new_context(
        viewport={"width": 1440, "height": 900},
        permissions=["clipboard-read", "clipboard-write"],
        # Without a graphics card, a spinner keeps a core busy.
        reduced_motion="reduce",
    )
    context.set_default_timeout(20_000)
    yield context
    context.close()


@pytest.fixture(scope="package")
def idle_tab(profile):
    """It stays open between tests, to clear what each has stored."""
    return profile.new_page()


@pytest.fixture(scope="package")
def faults(profile):
    return Faults(profile)


@pytest.fixture
def new_page(profile, idle_tab, faults):
    """Opens a tab that is not signed in. Tabs of one test share cookies and storage, and start with none."""
    origins = set()

    def open_tab():
        tab = profile.new_page()
        tab.on("framenavigated", lambda frame: origins.add(f"http://{urlsplit(frame.url).netloc}"))
        return tab

    yield open_tab
    close_tabs(profile, but=idle_tab)
    profile.clear_cookies()
    devtools = profile.new_cdp_session(idle_tab)
    for origin in origins - {"http://"}:
        devtools.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "local_storage"})
    devtools.detach()
    faults.assert_none()


def close_tabs(profile, but):
    for tab in profile.pages:
        if tab != but:
            tab.close()


@pytest.fixture
def page(chat, server, new_page, idle_tab, owner):
    """The `chat` fixture's chat, open in a signed-in tab. Turns may be run through either."""
    client = Client()
    client.force_login(owner, "django.contrib.auth.backends.ModelBackend")
    tab = new_page()
    cookie = client.cookies[settings.SESSION_COOKIE_NAME]
    tab.context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": server.url}])
    tab.goto(server.url + chat.url("chat"))
    yield tab
    close_tabs(tab.context, but=idle_tab)
    if Turn.objects.filter(session=chat.id, state="running").exists():
        chat.stop()
