"""`oda claude` in a new data folder, with the server that it starts."""

import os
import re
import signal
import socket
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.browser.panel import button, expect_accessible, open_review
from tests.support import console
from tests.support.waiting import eventually


def is_served(link):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(link).port)) == 0


def test_the_printed_link_follows_the_terminal_and_a_comment_goes_back_to_it(new_page, folder, scratch):
    own = {"HOME": str(scratch), "ODA_DATA_DIR": str(scratch / "data"), "ODA_DATABASE_URL": ""}
    with ExitStack() as stack:
        shell = stack.enter_context(closing(console.Shell(folder, PATH=console.install(scratch / "bin"), **own)))
        shell.enter("oda claude", until=r"\[y/N\]")
        greeting = shell.enter("y", until="ready ")
        stack.callback(os.kill, int(re.search(r"kill (\d+)", greeting)[1]), signal.SIGTERM)
        link = re.search(r"Follow it at (\S+)", greeting)[1]
        eventually(lambda: is_served(link))
        page = stack.enter_context(closing(new_page()))
        page.goto(link)
        expect(page.locator("#held")).to_contain_text("Claude Code has this chat open in your terminal")

        shell.enter('write("README.md", "# Quince\\n"); run("until [ -e go ]; do sleep .1; done; rm go")', until="\n")
        expect(page.get_by_text("until [ -e go ]; do sleep .1; done; rm go", exact=True)).to_be_visible()
        (folder / "go").touch()
        review = open_review(page, "README.md")
        review.locator('.num[data-new="1"]').click()
        page.keyboard.type("Why this fruit?")
        button(review, "Add comment").click()
        expect(page.locator("#comment-chips")).to_be_visible()
        expect_accessible(page)
        button(page, "Send").click()
        shell.expect("(?s)told: .*README.md, line 1:.*Why this fruit.*answered")
        shell.press("\x04")
        assert "Review it at" in shell.expect(console.PROMPT)
        expect(page.locator("#held")).to_have_count(0)

        again = shell.enter("oda exec -- sh -c 'ls --color=always -a; echo x > x.txt; exit 1'")
        assert "kill" not in again
        page.goto(re.search(r"Review it at (\S+)", again)[1])
        expect(page.get_by_text("Exit code: 1")).to_be_visible()

        served = shell.enter(f"oda serve . --no-browser --port {urlsplit(link).port}")
        page.goto(re.search(r"Open (\S+)", served)[1])
        expect(page.get_by_role("heading", name="What shall we do in ws?")).to_be_visible()
