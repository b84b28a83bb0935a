import os

from PIL import Image
from playwright.sync_api import expect

from sessions_app.actions.files import desktop
from tests.browser.panel import button, expect_accessible, pane
from tests.support.pdf import text_pdf
from tests.support.reviewing import commit, numbered, put, turn_editing
from tests.support.server import Server


def delivered(page, name):
    page.get_by_role("group", name="Delivered files").get_by_role("link", name=name).click()
    expect(page.get_by_role("tab", selected=True)).to_have_text(name)
    return pane(page)


def test_steps_path_opens_the_file_at_its_change(page, chat, model, folder):
    commit(folder, {"a.txt": numbered(3000)})
    turn_editing(chat, model, "a.txt", ("line 1500\n", "changed\n"))
    page.locator(".step", has_text="Edit").get_by_role("link", name="a.txt").click()
    expect(pane(page).locator(".card-added")).to_have_text("+changed")
    expect(pane(page).locator(".here")).to_have_text("changed")
    expect(pane(page).locator(".here")).to_be_in_viewport()
    button(pane(page), "Show later lines").click()
    expect(pane(page).locator(".line").last).to_have_text("line 3000")


def test_a_file_opened_by_its_name_follows_later_turns_and_keeps_its_place(page, chat, model, folder):
    commit(folder, {"notes/long.txt": numbered(400)})
    page.keyboard.press("Control+p")
    page.keyboard.type("nlong:300\n")
    expect(pane(page).locator(".here")).to_have_text("line 300")
    expect(page.get_by_role("dialog")).to_have_count(0)
    turn_editing(chat, model, "notes/long.txt", ("line 300\n", "changed\n"))
    expect(pane(page).locator(".here")).to_have_text("changed")
    expect(pane(page).locator(".here")).to_be_in_viewport()


def test_documents_open_in_their_own_viewers(page, chat, folder):
    markdown = "# Title\n<b>raw</b> [run](javascript:alert(1)) ![far](http://far.invalid/a.png)"
    put(folder, {"a.md": markdown, "a.csv": "name,n\n<i>x</i>,1\n", "a.pdf": text_pdf("Hello")})
    Image.new("RGB", (40, 30)).save(folder / "a.png")
    chat.call("present", files=[{"path": f"a.{kind}"} for kind in ("md", "csv", "pdf", "png")])
    document = delivered(page, "a.md").locator(".prose")
    expect(document.get_by_role("heading")).to_have_text("Title")
    expect(document.locator("b, img, [href]")).to_have_count(0)
    expect(delivered(page, "a.csv").get_by_role("cell")).to_have_text(["<i>x</i>", "1"])
    expect_accessible(page)
    expect(delivered(page, "a.pdf").get_by_alt_text("Page 1 of 1")).to_have_js_property("naturalWidth", 1200)
    expect(delivered(page, "a.png").get_by_role("img")).to_have_js_property("naturalWidth", 40)


def test_framed_page_runs_nothing_and_loads_nothing(page, chat, folder, browser, server):
    picture = f"{server.url}/static/icon.svg"
    script = "<script>document.getElementById('said').textContent = 'ran'</script>"
    html = f'<p id="said" style="color: red">quiet</p>{script}<img src="{picture}">'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg"><text id="said" y="20">quiet</text>{script}</svg>'
    put(folder, {"a.html": html, "a.svg": svg})
    chat.call("present", files=[{"path": "a.html"}, {"path": "a.svg"}])
    # The browser reports each thing that it blocks, which the usual page would count as a fault.
    with browser.new_context(storage_state=page.context.storage_state()) as context:
        watched = context.new_page()
        watched.goto(page.url)
        expect(delivered(watched, "a.svg").frame_locator("iframe").locator("#said")).to_have_text("quiet")
        frame = delivered(watched, "a.html").frame_locator("iframe")
        expect(frame.locator("img")).to_have_js_property("complete", True)
        expect(frame.locator("img")).to_have_js_property("naturalWidth", 0)
        expect(frame.get_by_text("quiet")).to_have_css("color", "rgb(255, 0, 0)")
        watched.goto(server.url + pane(watched).locator("iframe").get_attribute("src"))
        expect(watched.locator("#said")).to_have_text("quiet")


def test_desktop_action_is_confirmed(page, chat, scratch, model):
    put(scratch, {f"bin/{desktop.OPENER}": "#!/bin/sh\n"})
    (scratch / "bin" / desktop.OPENER).chmod(0o755)
    chat.call("present", files=[{"path": "README.md"}])
    with Server(**model.environment, DISPLAY=":0", PATH=f"{scratch / 'bin'}:{os.environ['PATH']}") as with_desktop:
        page.goto(with_desktop.url + chat.url("chat"))
        button(delivered(page, "README.md"), "Open README.md in its usual app").click()
        expect(page.locator("#toast")).to_have_text("Opened README.md in its usual app")
        page.goto("about:blank")
