"""The guard that every browser test runs under."""

import re

import pytest

from tests.support.waiting import eventually

LOAD = """async ([tag, properties]) => {
    const element = Object.assign(document.createElement(tag), properties);
    await new Promise((failed) => { element.onerror = failed; document.body.append(element); });
}"""


def assert_fails_on(faults, page, words):
    # Playwright hands over events only during a call.
    eventually(lambda: page.evaluate("true") and any(words in fault for fault in faults.found))
    with pytest.raises(AssertionError, match=re.escape(words)):
        faults.assert_none()


def test_a_missing_script_style_or_image_fails_the_test(page, faults, server):
    for tag, attribute, name in [
        ("script", "src", "gone.js"),
        ("link", "href", "gone.css"),
        ("img", "src", "gone.png"),
    ]:
        page.evaluate(LOAD, [tag, {attribute: f"/static/{name}", "rel": "stylesheet"}])
        assert_fails_on(faults, page, f"{server.url}/static/{name}")


def test_a_failed_import_fails_the_test_even_if_the_page_catches_it(page, faults, server):
    page.evaluate("import('/static/gone.js').catch(() => {})")
    assert_fails_on(faults, page, f"Missing script: {server.url}/static/gone.js (HTTP 404)")

    page.route("**/lost.js", lambda route: route.abort("connectionreset"))
    page.evaluate("import('/static/lost.js').catch(() => {})")
    assert_fails_on(faults, page, f"Missing script: {server.url}/static/lost.js (net::ERR_CONNECTION_RESET)")
