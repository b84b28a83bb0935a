"""The preview with Vite, whose hot reload needs a WebSocket. `make test-vite` installs it."""

import os

from playwright.sync_api import expect

from tests.browser.running import open_preview
from tests.support.dev_servers import serve
from tests.support.sites import free_port

MAIN = """
import "./style.css";
import { title } from "./title.js";
document.querySelector("h1").textContent = title;
import.meta.hot.accept("./title.js", (changed) => (document.querySelector("h1").textContent = changed.title));
"""


def test_an_edit_shows_without_a_reload(page, chat, folder):
    page_html = '<!doctype html><h1></h1><input aria-label="Note"><script type="module" src="/main.js"></script>'
    (folder / "index.html").write_text(page_html)
    (folder / "main.js").write_text(MAIN)
    (folder / "title.js").write_text('export const title = "First";\n')
    (folder / "style.css").write_text("h1 { color: rgb(0, 0, 1) }\n")
    port = free_port()
    serve(chat, f"{os.environ['VITE']}/node_modules/.bin/vite --port {port}", port)
    app = open_preview(page)
    expect(app.get_by_role("heading")).to_have_text("First")
    app.get_by_label("Note").fill("Typed before")

    chat.write("title.js", 'export const title = "Second";\n')
    chat.write("style.css", "h1 { color: rgb(0, 0, 2) }\n")
    expect(app.get_by_role("heading")).to_have_text("Second")
    expect(app.get_by_role("heading")).to_have_css("color", "rgb(0, 0, 2)")
    expect(app.get_by_label("Note")).to_have_value("Typed before")
    assert "Second" in chat.call("browser", url=f"http://localhost:{port}/").result
