"""The terminal's echo, and what the preview adds to a request: `python -m tests.benchmarks.running`."""

import json
import statistics
import subprocess
import sys
from http.client import HTTPConnection
from subprocess import DEVNULL
from urllib.parse import urlsplit

from tests.benchmarks.harness import milliseconds, new_chat, open_chat, serving
from tests.browser.running import expect_line, open_preview, open_terminal, run

KEYS, REQUESTS = 60, 300
ECHO_MS = """() => new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
  const drawn = new MutationObserver(() => resolve(performance.now() - timeStamp));
  drawn.observe(document.querySelector(".terminal-rows"), { childList: true });
}, { once: true, capture: true }))"""


def key_ms(page):
    page.evaluate(f"() => {{ window.echo = ({ECHO_MS})() }}")
    page.keyboard.press("a")
    echo = page.evaluate("window.echo")
    page.wait_for_timeout(50)
    return echo


def request_ms(port, **headers):
    def fetch():
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/README.md", headers=headers)
        assert connection.getresponse().read().startswith(b"Line 0")
        connection.close()

    return statistics.median(milliseconds(fetch) for _ in range(REQUESTS))


def measure() -> dict:
    with serving() as (model, server, page):
        from tests.support.sites import free_port

        chat = new_chat(model)
        open_chat(page, server, chat)
        open_terminal(page)
        figures = {"key_to_screen_ms": round(statistics.median(key_ms(page) for _ in range(KEYS)), 1)}
        page.keyboard.press("Control+c")
        figures["million_lines_ms"] = milliseconds(lambda: (run(page, "seq 1000000"), expect_line(page, "1000000")))

        app = [sys.executable, "-m", "http.server", "-b", "127.0.0.1"]
        run(page, f"{' '.join(app)} {free_port()} 2>/dev/null")
        open_preview(page).get_by_role("heading").wait_for()
        (cookie,) = [cookie for cookie in page.context.cookies() if cookie["name"] == "oda_preview"]
        host = urlsplit(page.frames[1].url).netloc
        figures["preview_request_ms"] = request_ms(server.port, Host=host, Cookie=f"oda_preview={cookie['value']}")

        port = free_port()
        with subprocess.Popen([*app, str(port)], cwd=chat.session.checkout, stdout=DEVNULL, stderr=DEVNULL) as plain:
            page.wait_for_timeout(1000)
            figures["direct_request_ms"] = request_ms(port)
            plain.terminate()
        return figures


if __name__ == "__main__":
    print(json.dumps(measure()))
