from playwright.sync_api import expect

from tests.support.model_server import Call, Reply


def test_attempts_start_from_the_box_and_are_compared_kept_and_cleared_away(page, model, folder):
    def reply(body):
        if body["messages"][-1]["role"] == "tool":
            return Reply(["I wrote down **where** I am."])
        return Reply(calls=[Call("bash", {"command": "pwd > place.txt"})])

    model.otherwise = reply
    page.get_by_label("Message", exact=True).fill("Write down where you are")
    page.get_by_label("In a worktree").check()
    page.get_by_role("button", name="Try several attempts").click()
    expect(page.get_by_label("Prompt", exact=True)).to_have_value("Write down where you are")
    page.get_by_label("Check command").fill("test -s place.txt")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.get_by_text("Check passed")).to_have_count(2, timeout=60_000)

    page.get_by_role("button", name="Compare").click()
    page.locator(".attempts-file > summary").click()
    expect(page.locator("oda-comparison:defined .diff.split")).to_contain_text(".worktrees")

    page.get_by_role("button", name="Keep this one").last.click()
    page.get_by_text("View the change").click()
    expect(page.get_by_role("dialog")).to_contain_text(".worktrees")
    page.get_by_role("button", name="Apply 1 file").click()
    page.get_by_role("button", name="Clear away the rest").click()
    expect(page.get_by_role("dialog")).to_contain_text("neither in your folder nor committed")
    page.get_by_role("button", name="Clear away", exact=True).click()
    expect(page.get_by_text("Its worktree is gone")).to_be_visible()
    assert (folder / "place.txt").exists()
