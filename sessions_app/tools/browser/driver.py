"""The program that drives Chromium, inside the sandbox. It imports nothing of Oda's.

Its input is a line of JSON with its settings, and then one for each call. It answers each call with one line.
"""

import json
import os
import re
import sys
import time
from base64 import b64encode
from contextlib import suppress
from typing import Any

from playwright.sync_api import Browser, BrowserType, ConsoleMessage, Dialog, Error, Locator, Page, Request, Response
from playwright.sync_api import sync_playwright as start_playwright

ACTION_MS = 5000
LOAD_SECONDS = 10
SETTLE_SECONDS = 2
QUIET_MS = 150
SERVER_START_SECONDS = 5
MOST_EVENTS = 30
STORAGE_BYTES = 4_000_000
SIZE = re.compile(r"(\d{3,4})x(\d{3,4})")
REF = re.compile(r"\[?(?:ref=)?((?:f\d+)?e\d+)\]?")
ROLE_AND_NAME = re.compile(r'([a-z]+) "(.*)"')
# Pages get their own proxy. This one is left with Chromium's updates and reports, and nothing can listen on port 0.
NOWHERE = "http://127.0.0.1:0"
# Chromium would describe each form to Google, through the page's proxy.
NO_AUTOFILL = f"--autofill-server-url={NOWHERE}"


class Driver:
    def __init__(self, browser: Browser, settings: dict[str, Any]) -> None:
        self.events: list[str] = []
        self.pictures: list[dict[str, Any]] = []
        self.loading: set[Request] = set()
        self.context = browser.new_context(**settings["context"], accept_downloads=False)
        self.context.set_default_timeout(ACTION_MS)
        self.context.on("console", self.on_console)
        self.context.on("weberror", lambda thrown: self.note(f"Uncaught: {thrown.error.stack or thrown.error}"))
        self.context.on("dialog", self.on_dialog)
        self.context.on("request", lambda request: self.loading.add(request))
        self.context.on("requestfinished", lambda request: self.loading.discard(request))
        self.context.on("requestfailed", self.on_failure)
        self.context.on("response", self.on_response)

    @property
    def page(self) -> Page:
        """The newest tab, so that a link which opens another is followed."""
        return self.context.pages[-1] if self.context.pages else self.context.new_page()

    def answer(self, url: str, actions: list[dict[str, str]]) -> dict[str, Any]:
        failure = ""
        doing = f"open {url}"
        try:
            if url:
                self.open(url)
            for number, action in enumerate(actions, 1):
                doing = f"{action['do']} {action['target'] or action['text']} (action {number})"
                self.act(**action)
                self.settle()
        except Error as error:
            failure = f"cannot {doing}: {error.message}"
        self.settle()
        seen = {"url": self.page.url, "title": self.page.title(), "nodes": self.page.aria_snapshot_json(mode="ai")}
        events, self.events = self.events, []
        pictures, self.pictures = self.pictures, []
        return seen | {"failure": failure, "events": events, "pictures": pictures, "storage": self.storage()}

    def storage(self) -> object:
        """Returns the cookies and what pages have stored, or only the cookies where that is too much."""
        with suppress(Error):
            everything = self.context.storage_state(indexed_db=True)
            if len(json.dumps(everything)) < STORAGE_BYTES:
                return everything
        return {"cookies": self.context.cookies()}

    def open(self, url: str) -> None:
        """Opens a page. A dev server that is starting, or restarting after an edit, gets a moment."""
        deadline = time.monotonic() + SERVER_START_SECONDS
        while True:
            self.events.clear()
            self.loading.clear()
            try:
                # Oda keeps the time, since the person may be asked about the host meanwhile.
                self.page.goto(url, wait_until="commit", timeout=0)
                return self.settle()
            except Error as error:
                if "ERR_CONNECTION_REFUSED" not in error.message or time.monotonic() > deadline:
                    raise
                self.page.wait_for_timeout(500)

    def act(self, do: str, target: str, text: str) -> None:
        match do:
            case "click":
                self.find(target).click(no_wait_after=True)
            case "hover":
                self.find(target).hover()
            case "type":
                self.find(target).fill(text)
            case "select":
                self.find(target).select_option(text)
            case "press" if target:
                self.find(target).press(text, no_wait_after=True)
            case "press":
                self.page.keyboard.press(text)
            case "scroll":
                self.first_visible(target, text).evaluate("element => element.scrollIntoView()")
            case "wait":
                self.first_visible(target, text).wait_for(timeout=LOAD_SECONDS * 1000)
            case "resize" if size := SIZE.fullmatch(text):
                self.page.set_viewport_size({"width": int(size[1]), "height": int(size[2])})
            case "resize":
                raise Error("give the size as text, such as 390x844")
            case "screenshot":
                self.take_picture(target)

    def find(self, target: str) -> Locator:
        if ref := REF.fullmatch(target):
            return self.page.locator(f"aria-ref={ref[1]}")
        if named := ROLE_AND_NAME.fullmatch(target):
            role: Any = named[1]
            return self.page.get_by_role(role, name=named[2], exact=True)
        return self.page.locator(target)

    def first_visible(self, target: str, text: str) -> Locator:
        found = self.find(target) if target else self.page.get_by_text(text)
        return found.filter(visible=True).first

    def take_picture(self, target: str) -> None:
        """Takes a picture, with the page's words at that moment, in which Oda looks for secrets."""
        png = (self.find(target) if target else self.page).screenshot()
        words = [*self.page.locator(":root").all_inner_texts(), self.page.aria_snapshot(mode="ai")]
        self.pictures.append({"png": b64encode(png).decode(), "words": "\n".join(words)})

    def settle(self) -> None:
        """Waits until no request is open. One that streams or polls never ends, so each wait is short."""
        started = time.monotonic()
        while True:
            with suppress(Error):  # A tab may close itself.
                self.page.wait_for_timeout(QUIET_MS)
            is_loading_page = any(request.resource_type in ("document", "script") for request in self.loading)
            if not self.loading or time.monotonic() - started > (LOAD_SECONDS if is_loading_page else SETTLE_SECONDS):
                break
        for request in self.loading:
            self.note(f"Still loading: {request.method} {request.url}")
        self.loading.clear()

    def note(self, event: str) -> None:
        if event not in self.events and len(self.events) < MOST_EVENTS:
            self.events.append(event)

    def on_console(self, message: ConsoleMessage) -> None:
        # A failed request has a line of its own.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.note(f"Console error: {message.text}")

    def on_dialog(self, dialog: Dialog) -> None:
        self.note(f"Accepted a dialog: {dialog.message}")
        dialog.accept()

    def on_failure(self, request: Request) -> None:
        self.loading.discard(request)
        if request.failure != "net::ERR_ABORTED":  # The page has moved on.
            self.note(f"Failed: {request.method} {request.url} ({request.failure})")

    def on_response(self, response: Response) -> None:
        if response.status >= 400:
            self.note(f"HTTP {response.status}: {response.request.method} {response.url}")


def launch(chromium: BrowserType, options: dict[str, Any]) -> Browser:
    """Starts Chromium, with its own sandbox as well wherever that works."""
    if os.geteuid() != 0:
        with suppress(Error):
            return chromium.launch(**options, chromium_sandbox=True)
    return chromium.launch(**options)


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    options = {"executable_path": settings["chromium"], "args": [NO_AUTOFILL]}
    if "proxy" in settings["context"]:
        options["proxy"] = {"server": NOWHERE}
    with start_playwright() as playwright:
        driver = Driver(launch(playwright.chromium, options), settings)
        for line in sys.stdin:
            print(json.dumps(driver.answer(**json.loads(line))), flush=True)


if __name__ == "__main__":
    try:
        main()
    except Error as error:
        sys.exit(error.message)
