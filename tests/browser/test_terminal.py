"""The terminal, with bash, vim and top."""

import re

from playwright.sync_api import expect

from sessions_app.models import Terminal
from tests.browser.panel import button, expect_accessible
from tests.browser.running import expect_line, open_preview, open_terminal, run, screen
from tests.browser.using import box, message_action, send
from tests.support.dev_servers import django_command
from tests.support.programs import require_program
from tests.support.sites import free_port
from tests.support.waiting import eventually


def test_a_shell_has_colours_history_and_ctrl_c_and_outlasts_a_reload(page, folder):
    open_terminal(page)
    expect_accessible(page)
    run(page, r"printf '\033[31m<b>red</b>\033[0m 账单 ✔️ ok\n'; pwd")
    expect_line(page, str(folder))
    expect(screen(page).get_by_text("<b>red</b>", exact=True)).to_have_css("color", "rgb(255, 138, 143)")
    expect(screen(page)).to_contain_text("账单 ✔ ok")
    run(page, "KEPT=yes; echo asleep; sleep 300")
    expect_line(page, "asleep")
    page.keyboard.press("Control+c")

    page.reload()
    expect_line(page, "asleep")
    page.keyboard.type("echo $KEPT $?\n")
    expect_line(page, "yes 130")
    page.keyboard.press("ArrowUp")
    page.keyboard.press("Enter")
    expect_line(page, "yes 0")


def test_vim_and_top_fill_the_tab_and_follow_its_size(page, folder):
    require_program("vim")
    require_program("top")
    open_terminal(page)
    run(page, "echo before; vim -u DEFAULTS note.txt")
    expect(screen(page)).to_contain_text('"note.txt" [New]')
    assert screen(page).evaluate("screen => screen.scrollHeight - screen.clientHeight") == 0
    page.keyboard.type("iWritten in vim")
    page.keyboard.press("Escape")
    page.keyboard.type(":wq\n")
    expect_line(page, "before")
    assert (folder / "note.txt").read_text() == "Written in vim\n"
    expect(screen(page)).not_to_contain_text("Written in vim")

    run(page, "top")
    expect(screen(page)).to_contain_text("load average")
    page.keyboard.press("q")
    run(page, "clear; echo ready")
    expect_line(page, "ready")
    button(page, "Full width").click()
    screen(page).click()
    run(page, "tput cols")
    expect_line(page, re.compile(r"^1\d\d$"))


def test_a_flood_leaves_the_page_and_the_server_usable(page, model):
    open_terminal(page)
    run(page, "seq 3000000; yes flood")
    expect_line(page, "flood")
    model.will_say("Still here")
    send(page, "Hello")
    expect(page.locator("#turns")).to_contain_text("Still here")
    screen(page).click()
    page.keyboard.press("Control+c")
    run(page, "echo over")
    expect_line(page, "over")
    assert screen(page).locator("div").count() < 2100


def test_what_a_line_deleted_can_be_put_back(page, folder):
    (folder / ".gitignore").write_text("data/\n")
    open_terminal(page)
    # Saved after the terminal began, as from an editor.
    (folder / "data").mkdir()
    (folder / "data/only.csv").write_text("a,b\n")
    run(page, "rm -rf data; echo gone")
    expect_line(page, "gone")
    button(page, "Put back…").click()
    page.get_by_role("dialog").get_by_role("button", name="data/only.csv").first.click()
    page.get_by_role("checkbox", name="data/only.csv").check()
    button(page.get_by_role("dialog"), "Put back").click()
    expect(page.locator("#turns")).to_contain_text("Kept copy brought back")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert (folder / "data/only.csv").read_text() == "a,b\n"


def test_it_keeps_the_keyboard_while_a_turn_asks_and_ends(page, chat):
    button(page, "Chat menu").click()
    page.get_by_role("link", name="Terminal").click()
    expect(screen(page).get_by_role("textbox")).to_be_focused()
    chat.begin_call("bash", command="true", sandbox_permissions="danger-full-access", justification="To try")
    expect(page.locator(".approval")).to_be_visible()
    expect(screen(page).get_by_role("textbox")).to_be_focused()
    chat.answer("allow")
    expect(page.locator('.turn[data-state="completed"]')).to_be_visible()
    page.keyboard.press("Escape")
    expect(screen(page).get_by_role("textbox")).to_be_focused()


def test_a_selection_waits_in_the_box(page):
    open_terminal(page)
    run(page, "echo Traceback$((6*7))")
    expect_line(page, "Traceback42")
    screen(page).get_by_text("Traceback42").dblclick(position={"x": 20, "y": 5})
    button(page, "Send selection").click()
    expect(page.locator("#comment-chips")).to_contain_text("Traceback42")
    expect(box(page)).to_be_focused()


def test_a_server_that_the_person_starts_has_a_preview(page, folder):
    open_terminal(page)
    run(page, django_command(folder, free_port()))
    expect(open_preview(page).get_by_role("heading")).to_have_text("Welcome stranger")


def test_it_ends_with_its_shell_or_a_new_version_and_can_be_opened_again(page, chat):
    send(page, "First")
    open_terminal(page)
    run(page, "echo remembered; exit")
    button(page, "New terminal").click()
    expect(page.locator("oda-terminal[data-live]")).to_be_visible()
    expect(screen(page)).not_to_contain_text("remembered")
    run(page, "history")
    expect(screen(page)).to_contain_text("echo remembered")

    message_action(page, "First", "Rewind to here")
    expect(page.locator("#turns")).to_contain_text("The new version ended the terminal.")
    eventually(lambda: not Terminal.running(session=chat.id).exists())
