import gzip
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pytest

from sessions_app.actions.setup import workspace_settings
from sessions_app.tools.web import public_web

HTML = {"Content-Type": "text/html"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.headers["Host"], self.path))
        status, headers, body = self.server.pages.get(self.path.partition("?")[0], (404, {}, b"Nothing here"))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site(chat):
    workspace_settings.open_network(chat.session.workspace, True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.seen, server.url = {}, [], f"http://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def public_site(site, monkeypatch):
    monkeypatch.setattr(public_web, "is_public", lambda address: address.is_loopback)
    return site


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "224.0.0.1"),
        *(
            "::1",
            "::",
            "fe80::1",
            "fd00::1",
            "ff0e::1",
            "::ffff:10.0.0.1",
            "::10.0.0.1",
            "64:ff9b::a00:1",
            "2002:a00:1::",
        ),
    ],
)
def test_these_addresses_are_not_public(address):
    assert not public_web.is_public(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_these_addresses_are_public(address):
    assert public_web.is_public(ip_address(address))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_loopback_is_refused_however_it_is_spelled(tools, site, host):
    result = tools.call("web_fetch", url=f"http://{host}:{site.server_port}/").result
    assert "not a public address" in result
    assert result.endswith("use the browser tool.")
    assert not site.seen


def test_the_address_is_checked_again_at_each_redirect(tools, site, monkeypatch):
    monkeypatch.setattr(public_web, "is_public", lambda address: not site.seen)
    site.pages["/"] = (302, {"Location": "/private"}, b"")
    assert "not a public address" in tools.call("web_fetch", url=site.url).result
    assert len(site.seen) == 1


def test_a_page_becomes_markdown_and_each_request_is_on_the_card(chat, tools, public_site):
    page = '<meta charset="windows-1252"><script>evil()</script><h1>Café €</h1><a href="next">More</a>'
    public_site.pages = {"/old": (301, {"Location": "/new"}, b""), "/new": (200, HTML, page.encode("cp1252"))}
    url = public_site.url
    step = tools.call("web_fetch", url=f"{url}/old")
    assert step.result == f"{url}/new (HTTP 200)\n\n# Café €\n\n[More]({url}/next)"
    assert public_site.seen[0] == (url.removeprefix("http://"), "/old")
    assert "HTTP 301" in chat.step_body(step)
    assert "HTTP 404" in chat.step_body(tools.call("web_fetch", url=f"{url}/gone"))


def test_a_compressed_page_is_read_up_to_the_limit(tools, public_site):
    public_site.pages["/"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(b"x" * 20_000_000))
    step = tools.call("web_fetch", url=public_site.url)
    assert step.result.endswith("x\n\nOnly the first 5 MB were read.")
    assert step.stored_result.size < 5_001_000


@pytest.mark.parametrize(
    ("page", "told"),
    [
        ((302, {"Location": "/"}, b""), "redirected more than 10 times"),
        ((302, {"Location": "file:///README.md"}, b""), "starts with http:// or https://"),
        ((200, {"Content-Type": "application/zip"}, b"PK"), "is application/zip, not text"),
        ((200, {"Content-Encoding": "gzip"}, b"not gzip"), "cannot fetch"),
    ],
)
def test_what_cannot_be_fetched_says_why(tools, public_site, page, told):
    public_site.pages["/"] = page
    assert told in tools.call("web_fetch", url=public_site.url).result


def test_a_search_lists_hits_and_links_only_web_addresses(chat, tools, site, settings):
    settings.ODA_SEARXNG_URL = site.url
    hits = [{"url": "https://example.com/", "title": "Example", "content": "About"}, {"url": "javascript:go()"}]
    site.pages["/search"] = (200, {}, json.dumps({"results": hits}).encode())
    step = tools.call("web_search", query="a b")
    assert step.result.startswith("Example\nhttps://example.com/\nAbout")
    assert site.seen[0][1] == "/search?q=a+b&format=json"
    assert 'href="https://example.com/"' in chat.step_body(step)
    assert 'href="javascript' not in chat.step_body(step)

    site.pages["/search"] = (403, HTML, b"Forbidden")
    assert "HTTP 403" in tools.call("web_search", query="a b").result


def test_web_tools_need_network_and_a_search_service(tools, make_chat, outsider, folder, site):
    assert "there is no tool" in tools.call("web_search", query="a").result
    assert "there is no tool" in make_chat(outsider, folder).call("web_fetch", url=site.url).result
