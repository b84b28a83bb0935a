from playwright.sync_api import expect

from tests.browser.using import message_action, send
from tests.support.restoring import contents, run, write


def button(within, name):
    return within.get_by_role("button", name=name)


def test_commands_changes_are_undone_by_folder_and_the_other_versions_files_can_be_used(page, chat, model, folder):
    make_files = "mkdir -p gen/a gen/b; for n in 1 2 3 4 5 6 7 8; do echo $n > gen/a/$n; echo $n > gen/b/$n; done"
    model.will_call_all(write("new.ts", "new\n"), run(f"rm README.md; {make_files}"))
    send(page, "Generate")
    generated = contents(folder)
    message_action(page, "Generate", "Rewind to here")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("status")).to_have_text("Oda will restore 18 files.")
    dialog.get_by_label("Also undo what Oda's commands changed").uncheck()
    expect(dialog.get_by_role("status")).to_have_text("Oda will restore 1 file, and leave 17 files.")
    dialog.get_by_label("Also undo what Oda's commands changed").check()
    button(dialog, "Choose from the list").click()
    dialog.get_by_text("Show the files in gen/").click()
    dialog.get_by_label("gen/b/").uncheck()
    expect(dialog.get_by_role("status")).to_have_text("Oda will restore 10 files, and leave 8 files.")
    button(dialog, "Rewind").click()
    expect(page.locator(".report")).to_contain_text("Files restored, and 8 left different")
    assert set(contents(folder)) == {"README.md", *(f"gen/b/{number}" for number in range(1, 9))}

    button(page, "Previous version").click()
    page.wait_for_url("**/v/1/**")
    button(page, "Use this version's files").click()
    button(page, "Use these files").click()
    expect(page.locator(".report")).to_contain_text("Restored new.ts")
    assert contents(folder) == generated


def test_an_undo_that_meets_a_later_change_offers_the_kept_copy(page, chat, folder):
    chat.rewind(chat.write("README.md", "Rewritten\n"), restore=["README.md"])
    (folder / "README.md").write_text("Mine\n")
    page.goto(page.url.partition("/v/")[0])
    button(page, "Undo restore").click()
    page.get_by_role("link", name="View the kept copy").click()
    expect(page.locator("#panel")).to_contain_text("Rewritten")
    button(page.locator(".report"), "Bring it back anyway").click()
    expect(page.get_by_text("put back later")).to_be_visible()
    assert contents(folder) == {"README.md": "Rewritten\n"}
