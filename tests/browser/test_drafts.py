"""Nothing that is typed or ticked is lost."""

import re

from django.urls import reverse
from playwright.sync_api import expect

from sessions_app.models import Memory, Session
from tests.browser.holding import HeldRequests
from tests.browser.panel import button, open_review, pane
from tests.browser.using import box, send, type_and_send
from tests.support.committing import add_program, name_the_author
from tests.support.git import git
from tests.support.reviewing import Reviewed, commit, numbered, turn_changing
from tests.support.waiting import eventually


def queue_two(page, model):
    model.will_hang()
    for text in "First", "Second", "Third":
        type_and_send(page, text)
    expect(page.locator(".queued")).to_have_count(2)


def test_a_retry_puts_the_queue_into_the_box_once(page, model):
    queue_two(page, model)
    button(page, "Stop").click()
    box(page).fill("Half typed")
    button(page, "Retry").click()
    expect(box(page)).to_have_value("Second\n\nThird\n\nHalf typed")
    page.reload()
    expect(box(page)).to_have_value("Second\n\nThird\n\nHalf typed")


def test_two_clicks_on_remove_take_one_message_and_undo_brings_it_back(page, model):
    queue_two(page, model)
    button(page, "Remove queued message").first.click()
    expect(page.locator(".queued")).to_have_count(1)
    page.mouse.down()
    page.mouse.up()
    button(page, "Undo").click()
    expect(page.locator(".queued [data-text]")).to_have_text(["Second", "Third"])


def test_memory_keeps_other_text_through_a_save_a_delete_and_its_undo(page, server, owner):
    Memory.objects.bulk_create(Memory(owner=owner, text=text) for text in ("One", "Two", "Three"))
    page.goto(server.url + reverse("memory"))
    page.get_by_label("New note").fill("Half typed")
    page.get_by_label("Where it holds").select_option(label="All workspaces")
    for text in "One", "Two":
        button(page, f"Edit: {text}").click()
        page.keyboard.type("My ")
    button(page, "Delete: Three").click()
    expect(button(page, "Undo")).to_be_focused()
    button(page, "Save note").last.click()
    expect(button(page, "Edit: My Two")).to_be_focused()
    expect(page.locator(".memory")).to_have_count(3)
    button(page, "Undo").press("Enter")
    expect(button(page, "Delete: Three")).to_be_visible()
    expect(page.get_by_role("textbox", name="The note")).to_have_value("My One")
    page.reload()
    expect(page.get_by_label("New note")).to_have_value("Half typed")
    button(page, "Add note").click()
    expect(page.get_by_label("New note")).to_have_value("")
    notes = Memory.objects.order_by("pk").values_list("text", "workspace_path")
    assert list(notes) == [("One", ""), ("My Two", ""), ("Three", ""), ("Half typed", "")]


def test_settings_keep_unsaved_text_but_store_no_secret(page, server, chat):
    page.goto(server.url + reverse("settings"))
    page.get_by_label("Your instructions").fill("Half typed")
    with page.expect_response(re.compile("/settings/$")):
        page.get_by_label("Chat text size").select_option("large")
    page.get_by_role("link", name="Settings of").click()
    page.get_by_label("Variable's value").fill("hunter2")
    page.get_by_label("Host", exact=True).fill("example.com")
    page.get_by_label("Open network").check()
    page.go_back()
    expect(page.get_by_label("Your instructions")).to_have_value("Half typed")
    page.go_forward()
    expect(page.get_by_label("Host", exact=True)).to_have_value("example.com")
    expect(page.get_by_label("Variable's value")).to_have_value("hunter2")
    assert "hunter2" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_a_commit_message_and_its_ticks_outlast_a_fix_but_not_their_commit(page, chat, model, folder):
    name_the_author(folder)
    add_program(folder / ".git/hooks/pre-commit", "[ -e fixed.txt ] || { seq 200; exit 1; }")
    chat.write("a.txt", "a\n")
    chat.write("b.txt", "b\n")
    review = open_review(page, "a.txt")
    dialog = page.get_by_role("dialog")
    message = dialog.get_by_label("Commit message")
    button(review, "Commit").click()
    expect(message).to_have_value("Done.")
    dialog.get_by_role("checkbox", name="b.txt").uncheck()
    button(dialog, "Commit").click()
    expect(button(dialog, "Ask Oda to fix it")).to_be_focused()
    message.fill("My own words")
    chat.will_write("fixed.txt", "x")
    button(dialog, "Ask Oda to fix it").click()
    expect(page.locator(".changes")).to_have_count(3)
    button(review, "Commit").click()
    expect(message).to_have_value("My own words")
    button(dialog, "Commit").click()
    expect(dialog).to_contain_text("Committed to main")
    assert git(folder, "show", "--name-only", "--format=%s").split() == ["My", "own", "words", "a.txt", "fixed.txt"]
    button(dialog, "Close").click()
    button(review, "Commit").click()
    expect(message).not_to_have_value("My own words")


def test_a_reply_outlasts_the_end_of_a_turn_and_a_reload(page, chat, model, folder, outsider):
    commit(folder, {"a.txt": numbered(9)})
    turn = turn_changing(chat, model, folder, {"a.txt": numbered(9, n5="five")})
    chat.post("share", person="outsider")
    Reviewed(chat, "a.txt", turn).post("add_comment", side="new", first_line=5, last_line=5, text="Why?")
    review = open_review(page, "a.txt")
    review.get_by_label("Turns to review").select_option(label="All turns of this version")
    expect(page).to_have_url(re.compile("since"))
    reply = pane(page).get_by_role("textbox", name="Reply")
    reply.fill("Half")
    turn_changing(chat, model, folder, {"b.txt": "b\n"})
    expect(page.locator(".changes")).to_have_count(2)
    expect(page.locator("#head[data-busy]")).to_have_count(0)
    page.keyboard.type(" typed")
    page.reload()
    expect(reply).to_have_value("Half typed")


def test_a_draft_returns_with_its_choices(page, chat, server, folder):
    git(folder, "branch", "release")
    chat.send("Hello")
    button(page, "New chat").click()
    expect(page).not_to_have_url(server.url + chat.url("chat"))
    page.get_by_label("In a worktree").check()
    page.get_by_label("The worktree starts").select_option("release")
    type_and_send(page, "/plan")
    expect(page.locator("#modes > summary")).to_have_text("Planning")
    box(page).fill("Half typed")
    drafted = Session.objects.latest("created")
    page.goto(server.url + chat.url("chat"))
    eventually(lambda: not drafted.open_pages.exists())
    button(page, "New chat").click()
    for _ in range(2):
        expect(box(page)).to_have_value("Half typed")
        expect(page.locator("#modes > summary")).to_have_text("Planning")
        expect(page.get_by_label("In a worktree")).to_be_checked()
        expect(page.get_by_label("The worktree starts")).to_have_value("release")
        page.reload()


def test_a_message_sent_during_an_upload_goes_to_its_own_chat_after_leaving(page, chat, model):
    send(page, "Hello")
    upload = HeldRequests(page, f"**{reverse('upload')}")
    page.locator("#files").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"attached words"})
    box(page).fill("Read this")
    box(page).press("Enter")
    button(page, "New chat").click()
    expect(page.locator(".welcome")).to_be_visible()
    box(page).fill("Another draft")
    expect(page.locator("#attached .chip")).to_have_count(0)
    upload.release()
    eventually(lambda: page.wait_for_timeout(20) or len(chat.turns) == 2)
    chat.wait()
    assert "Read this" in model.last_seen
    assert "attached words" in model.last_seen
    expect(box(page)).to_have_value("Another draft")


def test_a_drafted_commit_message_takes_the_place_of_the_kept_one(page, chat, model, folder):
    name_the_author(folder)
    chat.write("a.txt", "a\n")
    button(open_review(page, "a.txt"), "Commit").click()
    message = page.get_by_label("Commit message")
    expect(message).to_have_value("Done.")
    message.fill("Rough words")
    model.will_say("Add a file")
    button(page, "Draft a message").click()
    expect(message).to_have_value("Add a file")
    button(page, "Close").click()
    button(pane(page), "Commit").click()
    expect(message).to_have_value("Add a file")


def test_the_dialog_for_attempts_shows_the_box_beside_its_own_kept_text(page):
    page.get_by_label("In a worktree").check()
    button(page, "Try several attempts").click()
    prompt = page.get_by_label("Prompt", exact=True)
    prompt.fill("From the dialog")
    button(page, "Cancel").click()
    box(page).fill("From the box")
    button(page, "Try several attempts").click()
    expect(prompt).to_have_value("From the box\n\nFrom the dialog")
