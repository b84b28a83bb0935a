from django.urls import reverse
from playwright.sync_api import expect

from tests.browser.panel import button, expect_accessible
from tests.support.committing import name_the_author
from tests.support.forges.gitlab import ScriptedGitLab
from tests.support.forges.using import CART
from tests.support.git import git


def test_an_issue_becomes_a_merged_pull_request(chat, page, server, folder, model):
    name_the_author(folder)
    dialog = page.get_by_role("dialog")
    message = page.get_by_label("Message", exact=True)
    with ScriptedGitLab(folder) as forge:
        git(folder, "remote", "add", "origin", forge.remote)
        git(folder, "fetch")
        page.goto(server.url + reverse("settings"))
        button(page, "Connect a forge").click()
        dialog.get_by_label("Address").fill(forge.site)
        dialog.get_by_label("Kind").select_option("GitLab")
        dialog.get_by_label("Token").fill(forge.token)
        dialog.get_by_role("button", name="Connect").click()
        expect(page.get_by_text("GitLab · owner")).to_be_visible()
        assert forge.token not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")

        page.goto(server.url + chat.url("chat"))
        page.get_by_label("In a worktree").check()
        chat.will_write("cart.py", CART)
        message.fill(forge.add_issue("The total is wrong", "It is one too high."))
        message.press("Enter")
        expect(page.get_by_role("heading", name="The total is wrong")).to_be_visible()
        button(page, "View changes to cart.py").click()
        expect(page.locator("#head")).to_contain_text("oda/the-total-is-wrong")
        model.will_say("Add a total")
        page.get_by_role("button", name="Commit", exact=True).click()
        expect(dialog.get_by_label("Commit message")).to_have_value("Add a total")
        expect(button(dialog, "Open pull request")).to_have_count(0)
        button(dialog, "Commit").click()
        model.will_say("Sum up the prices\n\nThe cart had no total.")
        expect(button(dialog, "Open pull request")).to_be_visible()
        button(dialog, "Open pull request").click()
        expect(dialog.get_by_label("Description")).to_have_value("The cart had no total.\n\nCloses #1")
        dialog.get_by_label("Title").fill("Give the cart a total")
        expect_accessible(page)
        button(dialog, "Push and open").click()
        expect(dialog.get_by_role("heading", name="Opened pull request #2")).to_be_visible()
        button(dialog, "Close").click()
        assert forge.opened() == [("Give the cart a total", "The cart had no total.\n\nCloses #1", "main")]

        branch = chat.session.worktree.branch
        forge.comment_on_line("cart.py", 2, "What is count for?")
        forge.finish_check(branch, log="\n".join(f"test {n} ok" for n in range(30)) + "\nFAILED: wrong total")
        forge.finish_check(branch, "lint", passes=True)
        page.locator("#pull-request-line a").click()
        tab = page.locator("#pull-request")
        button(tab, "Refresh").click()
        expect(page.locator("#pull-request-line")).to_contain_text("open · 1 of 2 checks failed · 1 thread")
        tab.get_by_label("Reply").fill("Nothing yet")
        expect_accessible(page)

        # The server's own polling does the round, while a reply is being written.
        chat.will_write("fix.py", "pass\n")
        model.will_say("Done.")
        model.will_say("Fix the total")
        tab.get_by_role("switch").click()
        expect(page.get_by_text(f"Pushed {branch} to origin")).to_have_count(2, timeout=60_000)
        expect(tab.get_by_label("Reply")).to_have_value("Nothing yet")
        expect(page.locator("#jump")).to_be_hidden()
        button(tab, "Send to the forge").click()
        expect(tab.locator(".remark")).to_have_count(2)
        expect(tab.get_by_label("Reply")).to_have_value("")
        assert forge.replies() == ["Nothing yet"]

        tab.get_by_role("link", name="Show the threads on their lines").click()
        thread = page.locator(".review:visible .thread")
        button(thread, "Send with my next message").click()
        expect(thread).to_contain_text("Goes with your next message")
        forge.merge()
        page.locator("#pull-request-line a").click()
        button(tab, "Refresh").click()
        button(page, "Archive and remove worktree").click()
        expect(dialog).to_be_visible()
        button(dialog, "Archive").click()
        expect(button(page, "Bring back")).to_be_visible()
