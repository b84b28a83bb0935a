import pytest
from playwright.sync_api import expect

from tests.browser.panel import button, expect_accessible, expect_file, open_review, pane
from tests.browser.using import message_action, send
from tests.support.reviewing import commit, numbered, put, turn_changing, turn_editing


@pytest.fixture
def review(page, chat, model, folder):
    commit(folder, {"a.txt": numbered(30)})
    turn_editing(chat, model, "a.txt", ("line 5\n", "five\n"), ("line 25", "later"))
    return open_review(page, "a.txt")


@pytest.mark.quick
def test_a_change_and_a_file_are_reverted_and_brought_back(page, review, folder):
    button(review, "Revert this change").first.click()
    expect(review.locator(".diff").get_by_text("Reverted", exact=True).first).to_be_visible()
    assert (folder / "a.txt").read_text() == numbered(30, n25="later")
    button(page, "Undo restore").click()
    expect(button(review, "Revert this change")).to_have_count(2)
    button(review, "Revert file").click()
    expect(button(review, "Revert this change")).to_have_count(0)
    expect(review.locator(".review-file .file-bar")).to_be_focused()
    assert (folder / "a.txt").read_text() == numbered(30)


def test_conflict_is_explained_and_a_running_turn_hides_revert(review, chat, model, folder):
    put(folder, {"a.txt": (mine := numbered(30, n5="mine", n25="later"))})
    button(review, "Revert this change").first.click()
    expect(review.get_by_role("alert")).to_contain_text("these lines were changed again later")
    assert (folder / "a.txt").read_text() == mine
    model.will_hang()
    chat.start("Wait")
    expect(review.get_by_role("button", name="Revert")).to_have_count(0)


def test_comments_on_a_range_and_on_a_change_wait_until_sent(page, review, model):
    review.locator('.num[data-new="4"]').drag_to(review.locator('.num[data-new="6"]'))
    page.keyboard.type("Too terse")
    expect_accessible(page)
    page.reload()
    expect(review.get_by_role("textbox", name="Comment")).to_have_value("Too terse")
    button(review, "Add comment").click()
    expect(review.locator(".comment-text")).to_have_text("Too terse")
    for key in "jjc":
        page.keyboard.press(key)
    page.keyboard.type("<b>Why?</b>")
    page.keyboard.press("Control+Enter")
    expect(review.locator(".comment-text")).to_have_text(["Too terse", "<b>Why?</b>"])
    review.locator('.num[data-old="5"]').click()
    page.keyboard.type("Never mind")
    button(review, "Add comment").click()
    button(review.locator(".comment", has_text="On old line 5"), "Remove").click()
    expect(page.locator("#comment-chips .chip")).to_contain_text(["a.txt:4–6", "a.txt:25"])
    expect(page.locator("#comment-chips .chip")).to_have_count(2)
    send(page, "See my comments")
    assert r"a.txt, lines 4-6:\n> line 4\n> five\n> line 6\nToo terse" in model.last_seen
    expect(review.locator(".comment")).to_have_count(0)


def test_why_this_line_finds_its_step_even_far_back(page, review, chat, model, folder):
    first, second = chat.turns[0].steps.filter(tool="edit").order_by("pk")
    review.get_by_role("link", name="Why this line").last.click()
    expect(page.locator(f"#step-{second.pk} .step-toggle")).to_be_focused()
    for _ in range(6):
        chat.send("More")
    page.reload()
    page.route("**/turns/**", lambda route: route.fulfill(status=204))
    review.get_by_role("link", name="Why this line").first.click()
    expect(page.locator(f"#step-{first.pk}")).to_be_in_viewport()
    expect_file(page, "a.txt")
    turn_changing(chat, model, folder, {"b.txt": "b\n"})
    expect(open_review(page, "b.txt")).to_contain_text("No step wrote this")


def test_restore_dialog_shows_the_change_first(page, review, server, chat):
    page.goto(server.url + chat.url("chat"))
    message_action(page, "Edit a.txt", "Rewind to here")
    page.get_by_role("button", name="Choose from the list").click()
    page.get_by_text("View the change").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("del")).to_have_text(["five", "later"])
    button(dialog, "13 unchanged lines").click()
    expect(dialog).to_contain_text("line 15")


def test_two_versions_are_compared_side_by_side(page, chat, model):
    for name in "one", "two":
        model.will_call("write", file_path=f"{name}.txt", content=f"attempt {name}\n")
        model.will_say(f"Wrote {name}.")
    send(page, "Try it")
    button(page, "Retry").click()
    expect(page.get_by_text("Wrote two.")).to_be_visible()
    chat.wait()
    page.locator(".message").hover()
    page.get_by_role("link", name="Compare versions").click()
    expect(pane(page).locator(".version-side ins")).to_have_text(["attempt one", "attempt two"])
    expect(pane(page).locator(".prose")).to_have_text(["Wrote one.", "Wrote two."])
    answer = pane(page).get_by_text("Wrote one.").bounding_box()
    files = pane(page).get_by_text("Edited 1 file").first.bounding_box()
    assert files["y"] >= answer["y"] + answer["height"]
    expect(pane(page)).to_contain_text("These versions started from different files")
    expect_accessible(page)
