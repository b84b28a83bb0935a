"""What is decided before Chromium starts."""

from io import StringIO

from django.core.management import call_command

from sessions_app.sandbox import backends
from sessions_app.tools.browser import installation
from sessions_app.tools.browser.outline import outline


def test_without_chromium_it_is_not_offered_and_check_says_what_to_install(tools, monkeypatch, settings):
    monkeypatch.setattr(installation, "CHROMIUM_NAMES", ())
    monkeypatch.setattr(installation, "find_spec", lambda name: None)
    assert 'there is no tool "browser"' in tools.call("browser", url="localhost:8000").result
    assert tools.call("web_fetch", url="http://localhost:8000").result.endswith("use curl in a command.")
    settings.ODA_MODEL = ""  # Asking it would use a connection of the turns' event loop.
    printed = StringIO()
    call_command("check", "--tag", "oda", stdout=printed, stderr=printed)
    assert "Install Chromium" in printed.getvalue()
    assert "'.[browser]'" in printed.getvalue()


def test_only_the_web_and_files_can_be_opened(tools):
    for url in ("chrome://version", "view-source:file:///etc/hostname", "/about"):
        assert "give a whole address" in tools.call("browser", url=url).result


def test_it_asks_where_no_sandbox_works(chat, monkeypatch):
    monkeypatch.setattr(backends, "describe", lambda: None)
    chat.begin_call("browser", url="localhost:8000")
    assert chat.approval().question == "run a browser without a sandbox"
    chat.answer("reject")
    assert chat.end_call().state == "rejected"


def test_auto_review_screens_it(chat, model):
    chat.set_mode("auto-review")
    model.will_call("browser", url="http://shop.test/buy")
    model.will_say("DENY: nobody asked to buy.")
    assert "Rejected by Auto review" in chat.send("Read the README").steps.get().result


def test_an_outline_drops_wrappers_and_gives_refs_only_to_controls():
    link = {"role": "link", "name": "Edit", "ref": "e5", "url": "/edit"}
    row = {
        "role": "row",
        "ref": "e3",
        "children": [{"role": "cell", "name": "Quince"}, {"role": "cell", "children": [link]}],
    }
    box = {"role": "checkbox", "name": "Ripe", "ref": "e6", "checked": True}
    page = {"role": "generic", "ref": "e1", "children": [{"role": "table", "ref": "e2", "children": [row, row]}, box]}
    assert outline([page]) == [
        "table",
        *['  row: Quince | link "Edit" [e5] /edit'] * 2,
        'checkbox "Ripe" [e6] checked',
    ]
